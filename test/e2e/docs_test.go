package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/version"
)

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	testkit.Must(t, err)
	pages := map[string]string{}
	for _, file := range append(files, filepath.Join(testkit.Root(), "README.md")) {
		pages[file] = testkit.ReadFile(t, file)
	}
	return pages
}

// shownOutput turns a page's output into a pattern: … stands for any lines, and what differs between runs for its kind.
func shownOutput(shown string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(shown)
	for _, varying := range []string{`\d{4}-\d\d-\d\d`, `\d{8}T\d{6}Z`, `[0-9a-f]{32,}`, `in \d+ days`} {
		pattern = regexp.MustCompile(varying).ReplaceAllLiteralString(pattern, varying)
	}
	return regexp.MustCompile(`\A` + strings.ReplaceAll(pattern, "…\n", `(?:.*\n)*?`) + `\z`)
}

// A page's console blocks run in order in one directory, after its setup comments. hosts.ini is the EC2 example.
func TestTheManualsSessions(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)<!-- setup: (.*?) -->|```console\n(.*?)```")
	for file, page := range manualPages(t) {
		if !strings.Contains(page, "```console") {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			testkit.Must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(testkit.Root(), "examples"))))
			testkit.WriteFile(t, dir, "hosts.ini", testkit.ReadFile(t, dir, "examples/inventory/ec2.ini"))
			shell := func(line string) testkit.Command {
				return testkit.Command{
					Args: []string{"bash", "-c", "exec 2>&1; " + line}, Dir: dir,
					Env: []string{"SANMINT_RESOLVE=off", "PATH=" + filepath.Dir(testkit.Sanmint(t)) + ":" + os.Getenv("PATH")},
				}
			}
			for _, block := range blocks.FindAllStringSubmatch(page, -1) {
				if block[1] != "" {
					shell(block[1]).Run(t)
				}
				for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(block[2], -1)[1:] {
					line, shown, _ := strings.Cut(exchange, "\n")
					result := shell(line).Try(t)
					showsFailure := strings.Contains(shown, "hint:") || strings.Contains(shown, "error")
					if !shownOutput(shown).MatchString(result.Stdout) || (result.Code != 0 && !showsFailure) {
						t.Fatalf("$ %s\nexited %d with:\n%s\nthe page shows:\n%s", line, result.Code, result.Stdout, shown)
					}
				}
			}
		})
	}
}

// Commands that need a server or a real host's paths cannot run here, but their flags must exist.
func TestTheManualsFlagsExist(t *testing.T) {
	t.Parallel()
	commands := regexp.MustCompile("(?m)(?:^|`|\\| |\\$ )sanmint ((?:ca rotate |profile )?[a-z-]+) ([^`|\n#>&]*)")
	checked := 0
	for file, page := range manualPages(t) {
		for _, match := range commands.FindAllStringSubmatch(strings.ReplaceAll(page, "\\\n", " "), -1) {
			arguments, _, _ := strings.Cut(match[2], "-- ")
			words, err := shlex.Split(arguments)
			if err != nil || !strings.Contains(" "+arguments, " -") || strings.Contains(match[0], ". ") {
				continue // prose
			}
			help := testkit.Try(t, "", append(append([]string{testkit.Sanmint(t)}, strings.Fields(match[1])...), "--help")...)
			for _, word := range words {
				flag, _, _ := strings.Cut(word, "=")
				if len(flag) > 1 && flag[0] == '-' && !regexp.MustCompile(`[\s\[|]`+regexp.QuoteMeta(flag)+`[\s,\]]`).MatchString(help.Stdout) {
					t.Errorf("%s: sanmint %s has no flag %s", filepath.Base(file), match[1], flag)
				}
			}
			checked++
		}
	}
	if checked < 40 {
		t.Fatalf("found only %d commands", checked)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for file, page := range manualPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(file), err)
			}
		}
	}
}

func TestTheReadmesFirstCommand(t *testing.T) {
	t.Parallel()
	_, rest, _ := strings.Cut(testkit.ReadFile(t, testkit.Root(), "README.md"), "```sh\n")
	lines := strings.Split(rest, "\n")
	dir := t.TempDir()
	testkit.Run(t, testkit.Root(), strings.Fields(strings.Replace(lines[0], "-d pki", "-d "+dir, 1))...)
	testkit.Contains(t, testkit.ReadFile(t, dir, "openssl.conf"), "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com")
	testkit.Contains(t, testkit.ReadFile(t, testkit.Root(), ".ci/run"), "step "+lines[1]+"\n")
}

func TestOneVersion(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, testkit.ReadFile(t, testkit.Root(), "galaxy.yml"), "\nversion: "+version.Number+"\n")
	testkit.Contains(t, testkit.ReadFile(t, testkit.Root(), "CHANGELOG.md"), "\n## "+version.Number+"\n")
}
