package vault_test

import (
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory/vault"
	"github.com/sanmint/sanmint/internal/testkit"
)

// sample is what ansible-vault made of plaintext with password.
const (
	plaintext = "exactly 16 bytes"
	password  = "s3cret"
	sample    = `$ANSIBLE_VAULT;1.1;AES256
65326362643438346232393039373139346164393961393265386164326637333564373332393035
3063366138356430373036613039343036336562303839650a623163656563343634653433383036
37653935666365323832626633346634666263366430313234303537366336323533636239623162
3237333238356163380a613434656464656632353134616434383231613838623731303639343633
62373939336531376266363634666537656539393037386431346636656632613939
`
)

func TestDecrypt(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00"
	for _, saved := range []string{sample, strings.TrimSpace(sample), "\ufeff" + strings.ReplaceAll(sample, "\n", " \r\n"), utf16} {
		got, err := vault.Decrypt([]byte(saved), []byte(password))
		if !vault.IsEncrypted([]byte(saved)) || string(got) != plaintext {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
	for _, c := range []struct{ data, password, want string }{
		{sample, "", "no password"},
		{sample, "other", "password is wrong"},
		{sample[:len(sample)-20], password, "damaged"},
		{strings.Replace(sample, "AES256", "AES", 1), password, "header"},
	} {
		if _, err := vault.Decrypt([]byte(c.data), []byte(c.password)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestReadPassword(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "")
	t.Setenv("ANSIBLE_CONFIG", testkit.WriteFile(t, dir, "ansible.cfg", "[defaults]\nvault_password_file = password\n"))
	if _, err := vault.ReadPassword(t.Context(), testkit.WriteFile(t, dir, "empty", "\n")); err == nil {
		t.Error("an empty password was accepted")
	}
	testkit.WriteFile(t, dir, "password", password+"\r\n")
	if got, err := vault.ReadPassword(t.Context(), ""); string(got) != password {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzDecrypt(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := vault.Decrypt(data, []byte(password)); err == nil && string(got) != plaintext {
			t.Errorf("changed data decrypts to %q", got)
		}
	})
}
