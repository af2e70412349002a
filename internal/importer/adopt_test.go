package importer

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
)

func described(nodes []Node) *config.Description {
	d := &config.Description{Kubeadm: &config.Kubeadm{Version: "v1.34.3"}}
	for i, node := range slices.Concat([]Node{{Name: "first"}}, nodes) {
		h := &config.HostDescription{Values: node.Values, Name: node.Name, Hostname: node.Name, Role: config.Worker}
		h.SSH = &config.SSH{Address: fmt.Sprint("host-", i)}
		d.Hosts = append(d.Hosts, h)
	}
	d.Hosts[0].Role = config.Controller
	return d
}

// requireSameKeys checks that each host gets from the file exactly the keys that it has.
func requireSameKeys(t require.TestingT, d *config.Description) *config.Cluster {
	c := load(t, FromDescription(d).YAML)
	require.Len(t, c.Hosts, len(d.Hosts))
	byName := map[string]*config.Host{}
	for _, h := range c.Hosts {
		byName[h.Name] = h
	}
	valuesOf := func(entries []config.Entry) values {
		all := values{}
		for _, e := range entries {
			all[e.Key] = e.Value
		}
		return all
	}
	for _, h := range d.Hosts {
		rules, err := c.RulesFor(byName[h.Name], nil)
		require.NoError(t, err)
		applied := maps.Collect(maps.All(h.Values))
		maps.DeleteFunc(applied, func(key config.Key, _ string) bool { return config.SystemKey(key) && !isGroupLabel(key) })
		require.Equal(t, applied, valuesOf(rules.Apply))
		require.Equal(t, maps.Collect(maps.All(h.Install)), valuesOf(rules.Install))
	}
	return c
}

func TestAdoptedHostsGetTheKeysThatTheyHave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := described(drawNodes(t))
		for _, h := range d.Hosts[1:] {
			for _, group := range rapid.SliceOf(rapid.SampledFrom([]string{"all", "a-v", "b"})).Draw(t, "groups") {
				h.Values[labelKey(config.GroupLabelPrefix+group)] = "true"
			}
			keys := rapid.SampledFrom([]config.Key{labelKey("a"), labelKey("topology.kubernetes.io/zone"), {Kind: config.Taint, Name: "a", Effect: "NoSchedule"}})
			h.Install = rapid.MapOf(keys, rapid.SampledFrom([]string{"", "v"})).Draw(t, "install")
			h.Notes = rapid.SliceOf(rapid.String()).Draw(t, "notes")
		}
		d.Notes = rapid.SliceOf(rapid.String()).Draw(t, "notes")
		requireSameKeys(t, d)
	})
}

func TestAdoptFiveThousandNodes(t *testing.T) {
	nodes := make([]Node, 5000)
	for i := range nodes {
		nodes[i] = Node{fmt.Sprint("node-", i), values{}}
		for _, every := range []int{1, 3, 40, 5000} {
			nodes[i].Values[labelKey(fmt.Sprint("example.com/k", every))] = fmt.Sprint(i % every)
		}
	}
	require.Len(t, requireSameKeys(t, described(nodes)).Groups, 1+3+40)
}

func TestAnAdoptedFileTakesNoOtherFilesName(t *testing.T) {
	d := described([]Node{{"a", values{{Kind: config.Annotation, Name: "record.nodectl/prod"}: "{}"}}})
	d.Name = "prod"
	require.Equal(t, "prod-2", load(t, FromDescription(d).YAML).Name)
}
