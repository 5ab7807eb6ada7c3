package editors

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/userfile"
)

// Git is the name that asks for the pre-commit hook. It is never implied.
const Git = "git"

// Request says what to set up.
type Request struct {
	Target
	// Names holds editors, Git and Prompts. With none, every installed editor is meant.
	Names []string
	// Dir is a folder of the repository, for Git.
	Dir    string
	Remove bool
}

// Plan is what a Request would change.
type Plan struct {
	// Editors are the names that the request came to.
	Editors []string `json:"editors"`
	Changes []Change `json:"changes"`
	// Notes explain the plan, and Next is what the user does once it is applied.
	Notes []string `json:"notes"`
	Next  []string `json:"next"`
}

// Change is what happens to one file.
type Change struct {
	Editor string   `json:"editor"`
	File   string   `json:"file"`
	Steps  []string `json:"steps"`

	file *userfile.File
}

// documents holds each file once, since an editor may keep the server and the hooks in one.
type documents map[string]*document

func (files documents) open(name string) (d *document, err error) {
	if d = files[name]; d == nil {
		if d, err = openDocument(name); err == nil {
			files[name] = d
		}
	}
	return d, err
}

// settings are what one editor's files say. hooks is nil if the editor has none.
type settings struct {
	server *entry
	hooks  *document
}

func (e *editor) readSettings() (s settings, err error) {
	files := documents{}
	if s.server, err = e.findEntry(files); err == nil && e.hooksFile != "" {
		s.hooks, err = files.open(e.hooksFile)
	}
	return s, err
}

// Plan reads every file concerned and writes none. It fails if any of them cannot be changed.
func (u User) Plan(request Request) (*Plan, error) {
	names := slices.DeleteFunc(slices.Clone(request.Names), func(name string) bool { return name == Git || name == Prompts })
	if slices.Contains(request.Names, Prompts) {
		names = append(names, promptingEditor)
	}
	chosen, err := u.named(names)
	if err != nil {
		return nil, err
	}
	if len(request.Names) == 0 {
		chosen = u.installed()
	}
	if !request.Remove {
		if len(request.Names)+len(chosen) == 0 {
			return nil, fault.New(fault.NotFound, "no editor was found on this machine").
				WithHint("name one to set it up anyway: %s", strings.Join(Names(), ", "))
		}
		if err := request.check(); err != nil {
			return nil, err
		}
	}
	plan := &Plan{Editors: []string{}, Changes: []Change{}, Notes: []string{}, Next: []string{}}
	for _, e := range chosen {
		if err := plan.addEditor(e, request); err != nil {
			return nil, err
		}
	}
	if slices.Contains(request.Names, Git) {
		if err := plan.addGit(request); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func (p *Plan) addEditor(e *editor, request Request) error {
	p.Editors = append(p.Editors, e.name)
	s, err := e.readSettings()
	if err != nil {
		return err
	}
	foreign, plugin := s.server.foreign(request.Target), e.pluginInUse(s.hooks)
	if plugin {
		p.Notes = append(p.Notes, e.name+" gets the server and the hooks from the airdress plugin, which /plugin manages.")
	}
	for group := range strings.FieldsSeq(request.Groups) {
		if plugin {
			p.Notes = append(p.Notes, "Setup cannot add the "+group+" tools to the plugin's server. The `airdress "+group+"` commands and the chat tools work all the same.")
		}
	}
	prompts, onlyPrompts := request.promptsIn(e)
	if prompts && !request.Remove {
		e.hooks, p.Notes = append(e.hooks, promptHooks()...), append(p.Notes, promptsNote)
	}
	switch {
	case request.Remove && onlyPrompts:
		e.removeHooks(s.hooks, request.Target, wired.forPrompts)
	case request.Remove:
		if foreign != nil {
			p.Notes = append(p.Notes, "The server called airdress in "+s.server.Path+" is not one that setup writes, so it stays.")
		} else if s.server.found {
			s.server.step("remove the server", func() { s.server.remove(s.server.at) })
		}
		if s.hooks != nil {
			e.removeHooks(s.hooks, request.Target, func(wired) bool { return true })
		}
	case plugin && prompts:
		e.hooks = promptHooks()
		e.installHooks(s.hooks, request.Target)
	case plugin:
	case foreign != nil:
		return foreign
	default:
		s.server.install(request.Target)
		if s.hooks != nil {
			// The hooks must reach the host that the server does.
			e.installHooks(s.hooks, request.completedFrom(s.server.args))
			if problem := e.ignored(s.hooks); problem != nil {
				p.Notes = append(p.Notes, problem.Message+": "+problem.Hint+".")
			}
		}
	}

	before := len(p.Changes)
	for _, d := range slices.Compact([]*document{s.server.document, s.hooks}) {
		if d == nil {
			continue
		}
		if d.err != nil {
			return d.err
		}
		if err := p.add(e.name, d.File, emptyJSON, d.steps); err != nil {
			return err
		}
	}
	if len(p.Changes) > before && !request.Remove {
		p.Next = append(p.Next, e.next)
	}
	return nil
}

// add records a file's change, if it has one. A file that is left with only its bare text goes.
func (p *Plan) add(editor string, file *userfile.File, bare string, steps []string) error {
	if !file.Changed() {
		return nil
	}
	if (file.Text == bare || file.Text == "") && file.Target == file.Path {
		file.Text, steps = "", append(steps, "delete the file, which holds nothing else")
	}
	p.Changes = append(p.Changes, Change{Editor: editor, File: file.Target, Steps: steps, file: file})
	return file.Writable()
}

// Apply writes the files, each in one step. After a failure, a new plan holds what is left to do.
func (p *Plan) Apply() error {
	for _, change := range p.Changes {
		if err := change.file.Save(); err != nil {
			return err
		}
	}
	return nil
}
