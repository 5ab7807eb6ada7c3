package shell

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/fault"
)

// completeWord, as the first argument, asks what the last argument may become.
// The answer has one word a line, with a tab before its description.
const completeWord = "__complete"

// The scripts ask the binary, so they never fall behind it. With no answer they complete file names.
var completionScripts = map[string]string{
	"bash": `_FUNCTION() {
  local word rest
  COMPREPLY=()
  while IFS=$'\t' read -r word rest; do
    COMPREPLY+=("$word")
  done < <("${1/#\~\//$HOME/}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _FUNCTION PROGRAM
`,
	"zsh": `#compdef PROGRAM
_FUNCTION() {
  local -a offers
  offers=(${(f)"$(${(Q)words[1]/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#offers )); then
    offers=("${(@)offers/$'\t'/:}")
    _describe PROGRAM offers
  else
    compset -P '-*='
    _files
  fi
}
if [[ $funcstack[1] == _PROGRAM ]]; then _FUNCTION "$@"; else compdef _FUNCTION PROGRAM; fi
`,
	"fish": `function _FUNCTION
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    set -l offers ($program __complete $words "$current" 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path "$current"
    end
end
complete -c PROGRAM -f -a '(_FUNCTION)'
`,
}

func completionCommand(program string) *cli.Command {
	shells := slices.Sorted(maps.Keys(completionScripts))
	command := Command("completion", "print the script that completes commands in a shell", []string{strings.Join(shells, "|")}, nil, func(r *Run) error {
		script, known := completionScripts[strings.ToLower(r.Arg(0))]
		if !known {
			return fault.New(fault.Usage, "there is no completion for %q", r.Arg(0)).WithHint("name one of %s", strings.Join(shells, ", "))
		}
		script = strings.NewReplacer("PROGRAM", program, "FUNCTION", strings.ReplaceAll(program, "-", "_")+"_complete").Replace(script)
		return r.Print(map[string]string{"script": script}, "%s", strings.TrimSuffix(script, "\n"))
	})
	command.Description = strings.ReplaceAll(`In ~/.bashrc:                  eval "$(PROGRAM completion bash)"
In ~/.zshrc, after compinit:   eval "$(PROGRAM completion zsh)"
In ~/.config/fish/config.fish: PROGRAM completion fish | source`, "PROGRAM", program)
	return command
}

// complete answers completeWord. It runs no command.
func complete(root *cli.Command, args []string) error {
	if len(args) == 0 {
		args = []string{""}
	}
	// bash makes three words of --flag=value.
	if args[len(args)-1] == "=" {
		args = append(slices.Clip(args), "")
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "=" })
	before, current := args[:len(args)-1], args[len(args)-1]

	var answer strings.Builder
	for _, offer := range parse(root, before).offers(before, current) {
		if strings.HasPrefix(offer, current) {
			answer.WriteString(strings.TrimSuffix(offer, "\t") + "\n")
		}
	}
	return write(os.Stdout, answer.String())
}

// offers lists what may follow the words before, which l has read.
func (l *commandLine) offers(before []string, current string) []string {
	if l.path.last().SkipFlagParsing || slices.Contains(before, "--") {
		return nil
	}
	if shape := flagShape.FindStringSubmatch(current); shape != nil && shape[2] == "=" {
		flag, _ := l.path.flag(shape[1])
		return valuesOf(flag, shape[0])
	}
	if strings.HasPrefix(current, "-") {
		return l.path.flagOffers()
	}
	if len(before) > 0 {
		if shape := flagShape.FindStringSubmatch(before[len(before)-1]); shape != nil && shape[2] == "" {
			if flag, _ := l.path.flag(shape[1]); takesValue(flag) {
				return valuesOf(flag, "")
			}
		}
	}
	if !l.path.isGroup() {
		return choices(strings.Fields(l.path.last().ArgsUsage), len(l.words))
	}
	var offers []string
	if len(l.words) == 0 {
		for _, command := range l.path.last().VisibleCommands() {
			offers = append(offers, command.Name+"\t"+OneLine(command.Usage))
		}
	}
	return offers
}

func (p commandPath) flagOffers() []string {
	var offers []string
	for depth, command := range slices.Backward(p) {
		for _, flag := range command.VisibleFlags() {
			name := flag.Names()[0]
			if _, owner := p.flag(name); owner != depth {
				continue
			}
			usage := ""
			if described, ok := flag.(cli.DocGenerationFlag); ok {
				usage = strings.ReplaceAll(described.GetUsage(), "`", "")
			}
			offers = append(offers, "--"+name+"\t"+OneLine(usage))
		}
	}
	return offers
}

func valuesOf(flag cli.Flag, prefix string) []string {
	switch {
	case isSwitch(flag):
		return []string{prefix + "true", prefix + "false"}
	case flag != nil && flag.Names()[0] == flagOutput:
		return []string{prefix + outputText, prefix + outputJSON}
	}
	return nil
}

// choices returns the words that the argument at i may be, if its name lists them as a|b.
func choices(argNames []string, i int) []string {
	if last := len(argNames) - 1; last >= 0 && strings.Contains(argNames[last], "...") {
		i = min(i, last)
	}
	if i >= len(argNames) || !strings.Contains(argNames[i], "|") {
		return nil
	}
	return strings.Split(strings.Trim(argNames[i], "[.]"), "|")
}
