package loader

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// groupFields returns the fields that a group has in addition to a host's settings.
func groupFields() []field[level] {
	selector := scalar(textSchema(), func(_ *decoder, text string) (labels.Selector, error) {
		if strings.TrimSpace(text) == "" {
			return nil, errors.New(`this selector is empty; to select every Node, write nodes: ["*"]`)
		}
		return parseSelector(text)
	})
	nodes := convert(list(checked(checkNodePattern)), func(d *decoder, pos config.Position, patterns []string) []string {
		patterns = slices.DeleteFunc(patterns, func(p string) bool { return p == "" })
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(p string) bool { return p[0] != '!' }) {
			d.errorf(pos, `nodes has only exclusions, which select nothing; add the names to start from, or "*"`)
		}
		return patterns
	})
	return []field[level]{
		set("name", "The group's name. Hosts that list it get the label group.nodectl/NAME=true.",
			groupName(), func(l *level) *string { return &l.group.Name }).mandatory(),
		set("selector", "A label selector as kubectl takes it, such as pool=infra,!spot. The group applies to the Nodes that it matches.",
			selector, func(l *level) *labels.Selector { return &l.group.Selector }),
		set("nodes", "Node names and globs. One that starts with ! excludes from the others.",
			nodes, func(l *level) *[]string { return &l.group.Nodes }),
		set("allowEmpty", "Don't fail when selector and nodes match no Node.",
			boolean(), func(l *level) *bool { return &l.group.AllowEmpty }),
		set("noLabel", "Don't give the label group.nodectl/NAME to the hosts that list the group.",
			boolean(), func(l *level) *bool { return &l.group.NoLabel }),
	}
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid selector; write it as for kubectl -l, such as pool=infra,!spot: %w", err)
	}
	return selector, nil
}

// groupName reads a group's name, which becomes the last part of a label's key.
func groupName() shape[string] {
	return checked(func(_ *decoder, text string) (string, error) {
		if len(content.IsLabelValue(text)) > 0 {
			return "", fmt.Errorf("invalid group name %s; use at most 63 %s", wording.Quote(text), wording.NameRule)
		}
		return text, nil
	})
}

func checkNodePattern(d *decoder, text string) (string, error) {
	text = strings.ToLower(text)
	pattern := strings.TrimPrefix(text, "!")
	if !config.IsGlob(pattern) {
		_, err := checkNodeName(d, pattern)
		return text, err
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return "", fmt.Errorf("malformed glob %s; use *, ? and [a-z]", wording.Quote(text))
	}
	return text, nil
}

func checkNodeName(_ *decoder, text string) (string, error) {
	if len(content.IsDNS1123Subdomain(strings.ToLower(text))) > 0 {
		return "", fmt.Errorf("%s can't be a Node's name; use letters, digits, '-' and '.'", wording.Quote(text))
	}
	return text, nil
}

// groupDraft is a group with its entry in the file, which is applied to the hosts that list it.
type groupDraft struct {
	*config.Group
	entry  placed[patch[level]]
	listed bool
}

func (d *decoder) readGroups(entries []placed[patch[level]]) (inOrder []*groupDraft, byName map[string]*groupDraft) {
	byName = map[string]*groupDraft{}
	for _, entry := range entries {
		own := new(level).apply(d, entry)
		group := own.group
		switch first := byName[group.Name]; {
		case entry.value.find("name") == nil: // The shape has reported this.
		case group.Name == "":
			d.errorf(entry.pos, "a group needs a name")
		case first != nil:
			d.errorf(entry.pos, "group %s is defined twice; the first is on line %d", group.Name, first.Pos.Line)
		case d.countCopies(entry.pos, len(group.Nodes)):
			group.Pos, group.HostSettings = entry.pos, hostSettings(entry.value)
			group.Rules = d.inheritedRules(own, "group "+group.Name)
			group.IndexNodes()
			byName[group.Name] = &groupDraft{Group: &group, entry: entry}
			inOrder = append(inOrder, byName[group.Name])
		}
	}
	return inOrder, byName
}

// hostSettings returns the names of the fields of a group that set up a host.
func hostSettings(fields patch[level]) []string {
	var names []string
	for _, f := range fields {
		switch f.name {
		case "name", "selector", "nodes", "allowEmpty", "noLabel", "labels", "taints", "annotations", "ssh", "openSSH", "localhost":
		case "installFlags": // Labels and taints among the flags don't count.
			var alone level
			if f.apply(&alone); len(alone.host.InstallFlags)+len(alone.host.Environment)+len(alone.fieldFlags) > 0 {
				names = append(names, f.name)
			}
		default:
			names = append(names, f.name)
		}
	}
	return names
}

// checkGroup reports the problems of a group that don't depend on which Nodes exist.
func (d *decoder) checkGroup(c *config.Cluster, g *groupDraft) {
	if !g.listed && !g.Selects() && !g.AllowEmpty {
		d.warnf(g.Pos, "group %s has no hosts and selects no Nodes; list it in a host's groups, or give it a selector or nodes", g.Name)
	}
	if g.Selector == nil || len(g.Nodes) > 0 {
		return
	}
	requirements, _ := g.Selector.Requirements()
	for _, r := range requirements {
		key := config.Key{Kind: config.Label, Name: r.Key()}
		for _, rules := range []config.Rules{g.Rules, c.Defaults} {
			e, after := config.Find(rules.Delete, key), labels.Set{}
			if applied := config.Find(rules.Apply, key); applied != nil {
				e, after[key.Name] = applied, applied.Value
			}
			if e == nil {
				continue
			}
			if !r.Matches(after) {
				d.errorf(e.Pos, "this takes Nodes out of group %s, whose selector asks for %s, so the file would never settle; select by another label or by nodes", g.Name, r.String())
			}
			break
		}
	}
}
