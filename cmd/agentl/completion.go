package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "completion",
		Category:  groupAuthoring,
		Usage:     "print a script that completes commands and flags in a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: "For bash or zsh, add to its start-up file: source <(agentl completion bash)\n" +
			"For fish: agentl completion fish | source",
		Action: completionCommand,
	})
}

// The scripts hold every word, so that pressing Tab never runs agentl. Where they offer nothing, the shell completes files.
const (
	bashCompletion = `_agentl() {
  local typed="${COMP_WORDS[*]:1:COMP_CWORD-1}" word="${COMP_WORDS[COMP_CWORD]}" offers=
%s  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}
complete -o default -F _agentl agentl
`
	zshCompletion = `#compdef agentl
_agentl() {
  local typed="${words[2,CURRENT-1]}" word="${words[CURRENT]}" offers=
%s  compadd -- ${=offers} || _files
}
if [[ ${funcstack[1]} == _agentl ]]; then _agentl; else compdef _agentl agentl; fi
`
)

func completionCommand(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	var script string
	switch args[0] {
	case "bash":
		script = fmt.Sprintf(bashCompletion, completionCases(c.App))
	case "zsh":
		script = fmt.Sprintf(zshCompletion, completionCases(c.App))
	case "fish":
		script, err = c.App.ToFishCompletion()
		script += "complete -c agentl -n 'not __fish_use_subcommand' -F\n"
	default:
		err = fmt.Errorf("there is no completion for `%s`; choose from bash, zsh, fish", args[0])
	}
	if err == nil {
		_, err = io.WriteString(c.App.Writer, script)
	}
	return err
}

// completionCases writes a `case` that both bash and zsh read. It matches the words typed so far, a bar, and the word being typed.
func completionCases(app *cli.App) string {
	var out strings.Builder
	offer := func(pattern string, words []string) {
		if len(words) > 0 {
			fmt.Fprintf(&out, "    %s) offers='%s' ;;\n", pattern, strings.Join(words, " "))
		}
	}
	var visit func(path string, flags []cli.Flag, below []*cli.Command)
	visit = func(path string, flags []cli.Flag, below []*cli.Command) {
		var names, options []string
		for _, command := range below {
			names = append(names, command.Name)
			if command.Name != "help" {
				visit(strings.TrimSpace(path+" "+command.Name), command.VisibleFlags(), command.VisibleCommands())
			}
		}
		for _, flag := range flags {
			options = append(options, "--"+flag.Names()[0])
			if _, choices, listed := strings.Cut(flag.(cli.DocGenerationFlag).GetUsage(), "`FORMAT`: "); listed {
				offer(fmt.Sprintf(`"%s"*" --format|"*`, path), strings.Split(choices, ", "))
			}
		}
		offer(fmt.Sprintf(`"%s|-"* | "%[1]s "*"|-"*`, path), options)
		offer(fmt.Sprintf(`"%s|"*`, path), names)
	}
	visit("", app.VisibleFlags(), app.VisibleCommands())
	return "  case \"$typed|$word\" in\n" + out.String() + "  esac\n"
}
