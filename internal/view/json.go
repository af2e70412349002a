package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/nodectl/nodectl/internal/plan"
)

// jsonVersion goes up when a field is removed or changes its meaning.
const jsonVersion = 1

type document struct {
	Version     int           `json:"version"`
	Command     string        `json:"command"`
	OK          bool          `json:"ok"`
	Server      string        `json:"server,omitempty"`
	Why         string        `json:"why,omitempty"`
	Interrupted bool          `json:"interrupted,omitempty"`
	Plan        *jsonPlan     `json:"plan,omitempty"`
	Recovery    *jsonPlan     `json:"recovery,omitempty"`
	Fleet       []FleetRow    `json:"fleet,omitempty"`
	Health      *Health       `json:"health,omitempty"`
	Keys        []KeyRow      `json:"keys,omitempty"`
	Manifests   []ManifestRow `json:"manifests,omitempty"`
	Results     []jsonOutput  `json:"results,omitempty"`
	Notices     []jsonMessage `json:"notices"`
	Errors      []jsonMessage `json:"errors"`
}

type jsonMessage struct {
	Subject string `json:"subject,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message"`
}

type jsonPlan struct {
	ID                string                 `json:"id,omitempty"`
	Pending           bool                   `json:"pending"`
	Refused           bool                   `json:"refused"`
	Partial           bool                   `json:"partial,omitempty"`
	Executed          bool                   `json:"executed"`
	Consent           []string               `json:"consent"`
	Totals            totals                 `json:"totals"`
	Hosts             []jsonHost             `json:"hosts"`
	Nodes             []jsonNode             `json:"nodes"`
	Manifests         []jsonManifest         `json:"manifests"`
	LeftoverManifests []jsonLeftoverManifest `json:"leftoverManifests,omitempty"`
	Rollout           []jsonWave             `json:"rollout,omitempty"`
	Impact            []jsonPod              `json:"impact"`
	ImpactUnknown     string                 `json:"impactUnknown,omitempty"`
}

type jsonHost struct {
	Name    string       `json:"name"`
	Node    string       `json:"node,omitempty"`
	Action  string       `json:"action,omitempty"`
	Steps   []jsonStep   `json:"steps"`
	Version string       `json:"version,omitempty"`
	Drift   []string     `json:"drift,omitempty"`
	Files   []string     `json:"files,omitempty"`
	Flags   []jsonChange `json:"flags,omitempty"`
	Changes []jsonChange `json:"changes,omitempty"`
	Done    bool         `json:"done"`
}

type jsonStep struct {
	Phase string   `json:"phase"`
	Kind  string   `json:"kind"`
	Text  string   `json:"text"`
	Diff  []string `json:"diff,omitempty"`
}

type jsonNode struct {
	Name      string       `json:"name"`
	Changes   []jsonChange `json:"changes,omitempty"`
	Leftovers []jsonChange `json:"leftovers,omitempty"`
	Done      bool         `json:"done"`
}

type jsonChange struct {
	Op     plan.Op     `json:"op"`
	Kind   string      `json:"kind"`
	Key    string      `json:"key"`
	Effect string      `json:"effect,omitempty"`
	Old    *string     `json:"old,omitempty"`
	New    *string     `json:"new,omitempty"`
	Reason plan.Reason `json:"reason,omitempty"`
	Owner  string      `json:"owner,omitempty"`
}

type jsonPod struct {
	Pod          string      `json:"pod"`
	Node         string      `json:"node"`
	Effect       plan.Effect `json:"effect"`
	AfterSeconds int         `json:"afterSeconds,omitempty"`
}

// JSON writes a result as one document. If there is a status, it replaces the plan.
func JSON(to io.Writer, r Result, status *Status) error {
	doc := document{Version: jsonVersion, Command: r.Command, Server: r.Server, Why: r.Why, Interrupted: r.Interrupted}
	notices := r.Notices
	if r.Plan != nil {
		notices = slices.Concat(r.Plan.Notices, notices)
	}
	if status != nil {
		doc.Fleet, doc.Health, doc.Keys = status.Fleet, status.Health, status.Keys
		doc.Manifests = status.Manifests
	} else if r.Plan != nil {
		doc.Plan = planJSON(r)
	}
	doc.Results = convert(r.Outputs, outputJSON)
	if r.Recovery != nil {
		doc.Recovery = planJSON(*r.Recovery)
	}
	doc.Notices = convert(sortedNotices(notices), func(n plan.Notice) jsonMessage { return jsonMessage{Subject: n.Subject, Message: n.Message} })
	doc.Errors = convert(r.AllFailures(), func(f plan.Failure) jsonMessage { return jsonMessage{f.Subject, f.Phase, f.Err.Error()} })
	slices.SortStableFunc(doc.Errors, func(a, b jsonMessage) int { return cmp.Compare(a.Subject, b.Subject) })
	doc.OK = len(doc.Errors) == 0

	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	_, err := io.WriteString(to, escapeRest(text.String()))
	return err
}

// escapeRest escapes the control characters that JSON leaves unescaped.
func escapeRest(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if r <= '~' || !unprintable(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

func planJSON(r Result) *jsonPlan {
	p := r.Plan
	out := &jsonPlan{ID: p.ID, Pending: p.Pending(), Refused: p.Refused, Partial: p.Partial, Executed: r.Executed, Consent: append([]string{}, p.Consent()...), Totals: totalsOf(p)}
	out.Hosts = convert(p.PendingHosts(), func(h *plan.Host) jsonHost {
		host := jsonHost{
			Name: h.Name, Node: h.NodeName, Action: h.Action(), Version: h.Version, Done: r.Done[plan.HostSubject(h.Host)],
			Steps: convert(h.Steps, stepJSON), Flags: convert(h.Flags, changeJSON), Changes: convert(h.Keys, changeJSON),
		}
		if h.Facts.Known() {
			host.Drift = plan.SettingNames(h.Facts.Settings)
		}
		for _, file := range h.Uploads() {
			host.Files = append(host.Files, file.Dst)
		}
		return host
	})
	slices.SortFunc(out.Hosts, func(a, b jsonHost) int { return cmp.Compare(a.Name, b.Name) })
	nodes := slices.DeleteFunc(slices.Clone(p.Nodes), func(n *plan.Node) bool { return len(n.Changes)+len(n.Leftovers) == 0 })
	out.Nodes = convert(nodes, func(n *plan.Node) jsonNode {
		return jsonNode{n.Name, convert(n.Changes, changeJSON), convert(n.Leftovers, changeJSON), r.Done[plan.NodeSubject(n.Name)]}
	})
	out.Manifests, out.LeftoverManifests = manifestsJSON(r)
	out.Rollout = convert(p.Waves(plan.RollWorkers), waveJSON)
	out.Impact = convert(p.Impact.Pods, func(i plan.PodImpact) jsonPod { return jsonPod{i.Pod, i.Node, i.Effect, int(i.After.Seconds())} })
	if p.Impact.Unknown != nil {
		out.ImpactUnknown = p.Impact.Unknown.Error()
	}
	return out
}

func stepJSON(step plan.Step) jsonStep {
	out := jsonStep{Phase: step.Phase.String(), Kind: step.Kind}
	out.Text = strings.Join(convert(step.Lines, func(l plan.Line) string { return l.Text }), "; ")
	for _, line := range step.Lines {
		if len(line.Diff) > 0 {
			out.Diff = slices.Concat(out.Diff, []string{"--- " + line.Text}, line.Diff)
		}
	}
	return out
}

func changeJSON(c plan.Change) jsonChange {
	change := jsonChange{Op: c.Op, Kind: c.Kind.String(), Key: c.Name, Effect: c.Effect, Reason: c.Reason, Owner: c.Owner}
	if c.Op != plan.Add {
		change.Old = &c.Old
	}
	if c.Op != plan.Delete {
		change.New = &c.New
	}
	return change
}

// convert maps a slice. It never returns nil, so that an empty list isn't null.
func convert[From, To any](items []From, to func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}
