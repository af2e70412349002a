package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// inventory is an Ansible inventory, from a YAML file or from ansible-inventory --list.
type inventory struct {
	source config.Source
	// listed is true for the output of ansible-inventory, in which group_vars and host_vars are already applied.
	listed        bool
	hosts, groups members
}

// member is a host or a group of an inventory.
type member struct {
	name    string
	parents []*member
	// vars are from the inventory, and fileVars from group_vars or host_vars.
	vars, fileVars variables
	// depth is a group's longest distance from the group all.
	depth int
}

// members holds hosts or groups by name.
type members map[string]*member

// get returns a member, and adds it if it is new.
func (all members) get(name string) *member {
	if all[name] == nil {
		all[name] = &member{name: name, vars: variables{}, fileVars: variables{}}
	}
	return all[name]
}

func (all members) sorted() []*member {
	return slices.SortedFunc(maps.Values(all), func(a, b *member) int { return cmp.Compare(a.name, b.name) })
}

// addParents adds the groups that m is in, directly or through other groups.
func (all members) addParents(m *member) {
	for _, parent := range m.parents {
		if all[parent.name] == nil {
			all[parent.name] = parent
			all.addParents(parent)
		}
	}
}

// isInventory reports whether a document is a map of Ansible groups.
func isInventory(doc document) bool {
	// A repeated key is left for addInventory to report.
	groups, _ := doc.fields()
	found := false
	for name, group := range groups {
		if name == "spec" || !group.isMap() && !group.isNull() {
			return false
		}
		var outline struct {
			Hosts    document `json:"hosts" yaml:"hosts"`
			Children document `json:"children" yaml:"children"`
		}
		found = found || group.isMap() && (group.decode(&outline) != nil && name == "all" || !outline.Hosts.isNull() || !outline.Children.isNull())
	}
	return found
}

func (in *input) addInventory(doc document) error {
	if in.inventory != nil {
		return fmt.Errorf("%s is an inventory too; import one inventory at a time", in.inventory.source.Name)
	}
	in.inventory = &inventory{source: config.Source{Name: in.source.Name, Dir: in.source.Dir}, hosts: members{}, groups: members{}}
	if err := in.readInventory(doc); err != nil {
		return fmt.Errorf("%w; if Ansible accepts this file, "+convertInventory, err, argument(in.source.Name))
	}
	return nil
}

func (in *input) readInventory(doc document) error {
	inv := in.inventory
	all := inv.groups.get("all")
	groups, err := doc.fields()
	if err != nil {
		return err
	}
	if meta, found := groups["_meta"]; found {
		delete(groups, "_meta")
		inv.listed = true
		fields, err := meta.fields()
		if err = cmp.Or(err, inv.addHosts(all, fields["hostvars"])); err != nil {
			return err
		}
	}
	if err := in.addGroups(all, groups, 0); err != nil {
		return err
	}
	for _, g := range inv.groups.sorted() {
		if err := g.findDepth(); err != nil {
			return err
		}
	}
	return nil
}

// entries reads the hosts or children of a group. They are a map in a YAML inventory, and a list of names
// in the output of ansible-inventory. Ansible also accepts a single name.
func entries(doc document) (map[string]document, error) {
	var names []string
	switch {
	case doc.scalar != nil:
		names = []string{doc.scalar.Value}
	case !doc.isList:
		return doc.fields()
	default:
		if err := doc.decode(&names); err != nil {
			return nil, err
		}
	}
	byName := map[string]document{}
	for _, name := range names {
		byName[name] = document{}
	}
	return byName, nil
}

func (in *input) addGroups(parent *member, groups map[string]document, level int) error {
	if level > yamlfile.MaxDepth {
		return errors.New("groups are nested too deeply")
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := in.inventory.groups.get(name)
		if name != "all" {
			g.parents = append(g.parents, parent)
		}
		fields, err := groups[name].fields()
		children, childrenErr := entries(fields["children"])
		if err := cmp.Or(err, childrenErr, g.addVars(fields["vars"]), in.inventory.addHosts(g, fields["hosts"])); err != nil {
			return fmt.Errorf("group %q: %w", name, err)
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if key != "hosts" && key != "vars" && key != "children" {
				in.warnf("group %q: left out %q, as Ansible does; a group has only hosts, vars and children", name, firstWord(key))
			}
		}
		if err := in.addGroups(g, children, level+1); err != nil {
			return err
		}
	}
	return nil
}

// firstWord cuts a name at the first space or =. What follows is variables in INI form, which may be secrets.
func firstWord(name string) string {
	if i := strings.IndexAny(name, " \t\r\n="); i >= 0 {
		return name[:i]
	}
	return name
}

func (inv *inventory) addHosts(group *member, doc document) error {
	hosts, err := entries(doc)
	if err != nil {
		return err
	}
	for _, pattern := range slices.Sorted(maps.Keys(hosts)) {
		if word := firstWord(pattern); word != pattern {
			return fmt.Errorf("host %q has more text after its name; write its variables as a map", word)
		}
		name, port := splitPort(pattern)
		if strings.Contains(name, "[") {
			return fmt.Errorf("%q is a range of hosts, which import doesn't expand", pattern)
		}
		h := inv.hosts.get(name)
		h.parents = append(h.parents, group)
		if port != "" {
			err = h.set("ansible_port", variable{text: port})
		}
		if err := cmp.Or(err, h.addVars(hosts[pattern])); err != nil {
			return fmt.Errorf("host %q: %w", name, err)
		}
	}
	return nil
}

// splitPort splits name:port. The port is empty if there is none.
func splitPort(pattern string) (name, port string) {
	name, port, _ = net.SplitHostPort(pattern)
	if _, err := strconv.Atoi(port); err != nil {
		return pattern, ""
	}
	return name, port
}

func (m *member) addVars(doc document) error {
	vars, err := readVariables(doc)
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		err = cmp.Or(err, m.set(name, vars[name]))
	}
	return err
}

// set refuses a second value, because Ansible's choice depends on the order in the file.
func (m *member) set(name string, v variable) error {
	if earlier, found := m.vars[name]; found && !reflect.DeepEqual(earlier, v) {
		return fmt.Errorf("%s is set twice, with different values", name)
	}
	m.vars[name] = v
	return nil
}

func (m *member) findDepth() error {
	const inProgress = -1
	if m.depth == inProgress {
		return fmt.Errorf("group %q contains itself", m.name)
	}
	if m.depth > 0 {
		return nil
	}
	m.depth = inProgress
	depth := 0
	for _, parent := range m.parents {
		if err := parent.findDepth(); err != nil {
			return err
		}
		depth = max(depth, parent.depth+1)
	}
	m.depth = depth
	return nil
}

func (m *member) priority() int {
	if priority, err := strconv.Atoi(m.vars["ansible_group_priority"].text); err == nil {
		return priority
	}
	return 1
}

// resolve returns the variables of a host that is in these groups, by Ansible's rules of precedence.
// A value replaces the whole of a lower one, also if it is a map.
func (m *member) resolve(groups members) variables {
	ordered := groups.sorted()
	slices.SortStableFunc(ordered, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority(), b.priority()))
	})
	vars := variables{}
	for _, g := range ordered {
		maps.Copy(vars, g.vars)
	}
	for _, g := range ordered {
		maps.Copy(vars, g.fileVars)
	}
	maps.Copy(vars, m.vars)
	maps.Copy(vars, m.fileVars)
	return vars
}
