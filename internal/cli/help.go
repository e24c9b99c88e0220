package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/profile"
)

// completionFlag makes urfave/cli print the words that may follow, instead of running the command.
const completionFlag = "--generate-bash-completion"

// The script asks only about the command words, so that completing can never run anything.
const bashCompletion = `_sanmint() {
  local current=${COMP_WORDS[COMP_CWORD]} words=() word
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -* ]] && break
    words+=("$word")
  done
  if [[ $current == -* ]]; then
    words+=(-)
  elif (( ${#words[@]} < COMP_CWORD - 1 )); then
    return
  fi
  COMPREPLY=($(compgen -W "$(SHELL=bash "${COMP_WORDS[0]}" "${words[@]}" ` + completionFlag + ` 2>/dev/null)" -- "$current"))
}
complete -o default -F _sanmint sanmint
`

func helpCommands(c *console) []*cli.Command {
	show := c.command(definition{
		name: "show", summary: "print a built-in profile, to start your own from", arguments: "NAME",
		description: "Example:\n   sanmint profile show etcd > my-profile.yml", run: c.showProfile,
	})
	return []*cli.Command{
		group("profile", "look at the built-in profiles", show),
		{
			Name: "completion", Usage: "print the completion script for bash, zsh or fish", ArgsUsage: "SHELL",
			Description: "Example:\n   source <(sanmint completion bash)", HideHelpCommand: true, OnUsageError: usageError, Action: c.completion,
		},
		{Name: "man", Usage: "print the manual page", Hidden: true, Action: func(ctx *cli.Context) error {
			return c.printText(ctx.App.ToManWithSection(1))
		}},
	}
}

func (c *console) printText(text string, err error) error {
	if err == nil {
		_, err = c.stdout.WriteString(text)
	}
	return err
}

func (c *console) showProfile(_ context.Context, request engine.Request) error {
	if len(request.Args) != 1 {
		return fault.Usagef("show takes one profile").Hint("give one of %s", strings.Join(profile.BuiltIn(), ", "))
	}
	text, err := profile.Text(request.Args[0])
	if err == nil && c.json {
		return c.printJSON(map[string]string{"text": string(text)})
	}
	return c.printText(string(text), err)
}

func (c *console) completion(ctx *cli.Context) error {
	switch ctx.Args().First() {
	case "bash":
		return c.printText(bashCompletion, nil)
	case "zsh":
		return c.printText("autoload -U +X bashcompinit && bashcompinit\n"+bashCompletion, nil)
	case "fish":
		return c.printText(ctx.App.ToFishCompletion())
	}
	return fault.Usagef("there is no completion for %q", ctx.Args().First()).Hint("give bash, zsh or fish")
}
