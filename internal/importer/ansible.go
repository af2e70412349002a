package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// maxInherited bounds the groups, labels and taints that all hosts of an inventory have together.
const maxInherited = 2_000_000

// conversion turns an inventory into hosts and groups.
type conversion struct {
	*inventory
	kubespray bool
	hosts     []*inventoryHost
	// notes holds the hosts that each warning is about, so that a variable of a group gets one warning.
	notes map[string][]string
	// names and endpoints hold the hosts that use each, because a file can't have either twice.
	names, endpoints map[string]*inventoryHost
}

// inventoryHost is a host of the file, with what the inventory says about it.
type inventoryHost struct {
	host
	name string
	// declared is the groups that the inventory puts it in, and groups also has those that Kubespray implies.
	declared, groups members
	vars             variables
	keys             values
}

func (in *input) addInventoryToFile(varsFiles []varsFile) error {
	if len(in.inventory.hosts) == 0 {
		return fmt.Errorf("%s: the inventory has no hosts", in.inventory.source.Name)
	}
	c := conversion{
		inventory: in.inventory, kubespray: in.inventory.isKubespray(),
		notes: map[string][]string{}, names: map[string]*inventoryHost{}, endpoints: map[string]*inventoryHost{},
	}
	if c.kubespray {
		if c.listed && !c.groups.hasAny(clusterGroup, "k8s-cluster") {
			in.warnf("the inventory has no group %s, so ansible-inventory left out any group_vars of that name, which Kubespray uses. "+
				"To include them, add that group with the children %s and %s", clusterGroup, controlPlaneGroup, workerGroup)
		}
		c.declareImpliedGroups()
	}
	if err := in.addVarsFiles(varsFiles); err != nil {
		return err
	}
	err := c.addHosts()
	for _, note := range slices.Sorted(maps.Keys(c.notes)) {
		in.warnf("%s: %s", someOf(c.notes[note]), note)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.source.Name, err)
	}
	in.addInventoryHosts(c.hosts)
	return nil
}

// someOf lists the first few names.
func someOf(names []string) string {
	const shown = 5
	list := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), shown)]), "[]")
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", list, len(names)-shown)
	}
	return list
}

func (c *conversion) notef(h *inventoryHost, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	c.notes[note] = append(c.notes[note], h.name)
}

func (c *conversion) resolve(m *member) *inventoryHost {
	h := &inventoryHost{name: m.name, declared: members{}, keys: values{}}
	h.declared.addParents(m)
	h.groups = maps.Clone(h.declared)
	if c.kubespray {
		c.addImpliedGroups(h.groups)
	}
	h.vars = m.resolve(h.groups)
	maps.Copy(h.keys, h.vars["node_labels"].keys)
	maps.Copy(h.keys, h.vars["node_taints"].keys)
	return h
}

func (c *conversion) addHosts() error {
	// Kubespray reaches every host through the one that is called bastion.
	var bastion *inventoryHost
	if m := c.inventory.hosts["bastion"]; m != nil && c.kubespray {
		bastion = c.resolve(m)
		c.noteLeftOut(bastion)
		bastion.SSH = c.ssh(bastion)
	}
	inherited := 0
	for _, m := range c.inventory.hosts.sorted() {
		h := c.resolve(m)
		if inherited += len(h.groups) + len(h.keys) + len(h.vars["node_labels"].leftOut) + len(h.vars["node_taints"].leftOut); inherited > maxInherited {
			return errors.New("the hosts have over 2,000,000 groups, labels and taints together; import the inventory in parts")
		}
		switch {
		case !c.kubespray || h.groups.hasAny(clusterGroup):
			c.noteLeftOut(h)
			c.connect(h, bastion)
			c.add(h)
		case h.name != "bastion":
			c.notef(h, "left out, because Kubespray makes no Node of a host that is not in %s or %s", controlPlaneGroup, workerGroup)
		}
	}
	return nil
}

func (c *conversion) noteLeftOut(h *inventoryHost) {
	for _, v := range h.vars {
		for _, what := range v.leftOut {
			c.notef(h, "left out %s", what)
		}
	}
}

// connect gives a host its transport, if the inventory says exactly where the host is.
func (c *conversion) connect(h, bastion *inventoryHost) {
	var endpoint string
	switch connection := h.vars["ansible_connection"]; {
	case connection.leftOut != nil:
		return
	case connection.text == "local" || connection.text == "ansible.builtin.local":
		h.Localhost, endpoint = true, "localhost"
	case !sshConnection.MatchString(connection.text):
		c.notef(h, "left out ansible_connection, which is neither ssh nor local")
		return
	case bastion != nil && bastion.SSH == nil:
		return
	default:
		if h.SSH = c.ssh(h); h.SSH == nil {
			return
		}
		if bastion != nil {
			h.SSH.Bastion = bastion.SSH
		}
		endpoint = fmt.Sprint(strings.ToLower(string(h.SSH.Address)), " ", cmp.Or(h.SSH.Port, 22))
	}
	if other := c.endpoints[endpoint]; other != nil {
		c.notef(h, "left out the address, which is also the address of %q", other.name)
		h.SSH, h.Localhost = nil, false
		return
	}
	c.endpoints[endpoint] = h
}

var (
	sshConnection = regexp.MustCompile(`^(ansible\.builtin\.)?(|ssh|smart|paramiko|paramiko_ssh)$`)
	hostPattern   = regexp.MustCompile(`^\w[\w.+-]*$`)
	userPattern   = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@\\$-]*$`)
	keyPattern    = regexp.MustCompile(`^(~/|[^~\pC])\PC*$`)
)

func isAddress(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Zone() == "" || isHostName(text)
}

// isHostName counts the length itself, because a pattern that counts takes milliseconds to compile at every start.
func isHostName(text string) bool { return len(text) <= 253 && hostPattern.MatchString(text) }

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// ssh returns a host's SSH settings, or nil if its address or port can't be imported.
func (c *conversion) ssh(h *inventoryHost) *sshSettings {
	read := func(setting string, valid func(string) bool) (value string, known bool) {
		v, name := h.vars.connection(setting)
		if v.text != "" && !valid(v.text) {
			c.notef(h, "left out %s, which is not valid", name)
			return "", false
		}
		return v.text, v.leftOut == nil
	}
	address, addressKnown := read("host", isAddress)
	port, portKnown := read("port", isPort)
	if address = cmp.Or(address, h.name); !addressKnown || !portKnown || !isAddress(address) {
		return nil
	}
	user, _ := read("user", userPattern.MatchString)
	if user == "" {
		c.notef(h, "the file names no user, so nodectl logs in as root or as ssh_config says; Ansible may use your own name or remote_user")
	}
	key, _ := read("private_key_file", keyPattern.MatchString)
	if key != "" && !strings.HasPrefix(key, "/") && !strings.HasPrefix(key, "~") {
		c.notef(h, "keyPath is relative, so save the file in the directory that you run Ansible from")
	}
	number, _ := strconv.Atoi(port) // No port gives 0, the default.
	return &sshSettings{Address: text(address), User: text(user), Port: number, KeyPath: text(key)}
}

// add names a host and adds it. Kubespray names each Node after its host. In any other inventory a host's
// name may be only an alias, so the Node's name is left for nodectl to ask the host.
func (c *conversion) add(h *inventoryHost) {
	reachable := h.SSH != nil || h.Localhost
	name := "localhost"
	switch {
	case c.kubespray || !reachable:
		name = strings.ToLower(cmp.Or(h.vars["kube_override_hostname"].text, h.name))
		if h.Hostname = text(name); !isNodeName(name) {
			c.notef(h, "left out, because the name can't be a Node's name")
			return
		}
	case h.SSH != nil:
		name = strings.ToLower(string(h.SSH.Address))
	}
	if other := c.names[name]; other != nil && (h.Hostname != "" || other.Hostname != "") {
		c.notef(h, "left out, because it would have the same name as %q", other.name)
		return
	}
	switch {
	case !reachable:
		c.notef(h, "no transport could be imported, so nodectl only looks for a Node of that name; add ssh to log in")
	case c.kubespray:
		h.Role = kubesprayRole(h.groups)
	case !strings.EqualFold(name, h.name) && isHostName(h.name):
		h.comment = h.name
	}
	c.names[name], c.hosts = h, append(c.hosts, h)
}

// addInventoryHosts writes the hosts and their groups. A key that all of a group's several hosts have is written once, on the group.
func (f *file) addInventoryHosts(hosts []*inventoryHost) {
	byGroup := map[string][]*inventoryHost{}
	for _, h := range hosts {
		for name := range h.declared {
			if name != "all" && name != "ungrouped" {
				byGroup[name] = append(byGroup[name], h)
			}
		}
	}
	names := slices.Sorted(maps.Keys(byGroup))
	shared := map[string]values{}
	for _, name := range slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return len(byGroup[b]) - len(byGroup[a]) }) {
		shared[name] = takeShared(byGroup[name])
	}
	for _, name := range names {
		g := group{Name: f.groupName(name), Keys: f.sections(name, shared[name])}
		if string(g.Name) != name {
			f.warnf("the group %q is called %s in the file, because a group's name is part of a label", firstWord(name), g.Name)
		}
		for _, h := range byGroup[name] {
			h.Groups = append(h.Groups, g.Name)
		}
		f.Groups = append(f.Groups, g)
	}
	for _, h := range hosts {
		h.Keys = f.sections(h.name, h.keys)
		f.Hosts = append(f.Hosts, h.host)
	}
}

// takeShared removes the keys that all of several hosts have, and returns them.
func takeShared(hosts []*inventoryHost) values {
	if len(hosts) < 2 {
		return nil
	}
	shared := maps.Clone(hosts[0].keys)
	for _, h := range hosts {
		maps.DeleteFunc(shared, func(key config.Key, value string) bool {
			own, found := h.keys[key]
			return !found || own != value
		})
	}
	for _, h := range hosts {
		for key := range shared {
			delete(h.keys, key)
		}
	}
	return shared
}
