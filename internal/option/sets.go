package option

import "slices"

// The parts that commands are made of.
var (
	hostOptions = []*Option{
		Inventories, ExtraVars, Limit, Facts, VaultPasswordFile, SkipLocked, Partial,
		Profile, EtcdGroup, ClientGroup, SAN, Resolve, Resolver, DiscoverySRV, DiscoverySRVName,
	}
	accessOptions  = []*Option{Owner, Group, Mode, DirMode}
	trustOptions   = []*Option{CACert, CAFingerprint}
	signingOptions = []*Option{CAKey, CAPassphraseFile, Signer, SignerOption, SignerSHA256, SignerTimeout}
	pruneOptions   = []*Option{PruneNames, PruneHosts, Revoke, Force}
)

// The options of each command, and of the module that does the same.
var (
	ForSANs = hostOptions
	ForConf = slices.Concat(hostOptions, []*Option{Host})
	ForCSR  = slices.Concat([]*Option{Dir}, hostOptions, []*Option{KeyType, Rekey, PruneNames}, trustOptions, accessOptions)
	ForSign = slices.Concat([]*Option{Dir}, hostOptions, []*Option{KeyType, Days, CADays}, trustOptions, signingOptions, pruneOptions, accessOptions)

	ForIssue = slices.Concat([]*Option{Dir}, hostOptions, []*Option{KeyType, Days, CADays, CopyCAKeys, Rekey},
		trustOptions, signingOptions, pruneOptions, accessOptions, []*Option{Name, CommonName, NoCN, Usage})
	ForInstall = slices.Concat([]*Option{Dir}, hostOptions, trustOptions, accessOptions)
	ForCheck   = slices.Concat([]*Option{Dir}, hostOptions, []*Option{KeyType, CopyCAKeys, WarnDays}, trustOptions)

	ForRenew  = slices.Concat([]*Option{Dir, SAN, Usage, KeyType, Days, Rekey, VaultPasswordFile}, trustOptions, signingOptions)
	ForRevoke = slices.Concat([]*Option{Dir, VaultPasswordFile}, trustOptions, signingOptions)
	ForExport = []*Option{Dir, ExportFormat, PasswordFile}
	ForRotate = slices.Concat([]*Option{Dir, KeyType, Days, CADays, VaultPasswordFile, CACert}, signingOptions)
)

// Kubespray's variables that mean the same as an option. They set defaults, and never replace a key.
const (
	KubesprayKeySize  = "certificates_key_size"
	KubesprayDuration = "certificates_duration"
)

// Variables returns the inventory variables that may set any of the options.
func Variables(options []*Option) []string {
	variables := []string{KubesprayKeySize, KubesprayDuration}
	for _, o := range options {
		if o.Reach == Inventory {
			variables = append(variables, o.Variable())
		}
	}
	return variables
}
