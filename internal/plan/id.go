package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

const idBytes = 16

// Identify returns the plan's ID: a digest of all that the plan would do, including the values that it doesn't show.
// digest returns a digest of what a file's source holds.
//
// It walks the plan's values, so it covers new kinds of step and new fields by default. A field with the tag id:"-"
// is left out, and one with id:"source" counts by the content that it points to.
//
// The digest is keyed with machine IDs and Node UIDs, which are random and which no plan shows. So
// someone who has only the plan and its ID can't test guesses at a hidden password.
func (p *Plan) Identify(nodes []*corev1.Node, digest func(source string) (string, error)) (string, error) {
	key := p.idKey(nodes)
	if key == "" {
		return "", nil
	}
	w := &walker{digest: digest, open: map[pointer]bool{}, changes: map[Change]string{}}
	mac := hmac.New(sha256.New, []byte(key))
	add := func(part reflect.Value) { mac.Write([]byte(w.text(part))) }
	add(reflect.ValueOf(*p))
	add(reflect.ValueOf(p.Consent()))
	add(reflect.ValueOf(p.Impact.lostPods())) // Other pods come and go, and their controllers replace them.
	for _, n := range p.Changed() {
		add(reflect.ValueOf(n.Name))
		add(reflect.ValueOf(n.Changes))
	}
	if p.Hosts.Any((*Host).hasSteps) {
		add(reflect.ValueOf(*p.cluster))
	}
	for _, h := range p.Hosts.Where((*Host).hasSteps) {
		add(reflect.ValueOf(*h))
		if h.Facts.Known() {
			add(reflect.ValueOf(h.Facts.Settings))
		}
	}
	return hex.EncodeToString(mac.Sum(nil)[:idBytes]), w.err
}

func (h *Host) hasSteps() bool { return len(h.Steps) > 0 }

// idKey joins the identities of the machines and Nodes that the plan changes.
// Where it changes no Node, the oldest one stands for the cluster.
func (p *Plan) idKey(all []*corev1.Node) string {
	var (
		key   strings.Builder
		nodes []*corev1.Node
	)
	for _, h := range p.Hosts.Where((*Host).hasSteps) {
		if h.Facts.Known() {
			key.WriteString(h.Facts.MachineID)
		}
		if h.Node != nil {
			nodes = append(nodes, h.Node)
		}
	}
	for _, n := range p.Changed() {
		nodes = append(nodes, n.Node)
	}
	if len(nodes) == 0 && len(all) > 0 {
		nodes = append(nodes, slices.MinFunc(all, func(a, b *corev1.Node) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		}))
	}
	for _, node := range nodes {
		key.WriteString(string(node.UID))
	}
	return key.String()
}

// walker turns values into text. Two values get the same text only if they are equal.
type walker struct {
	digest func(string) (string, error)
	// open holds the pointers that are being followed, so that a cycle ends.
	open    map[pointer]bool
	changes map[Change]string
	err     error
}

type pointer struct {
	to      reflect.Type
	address uintptr
}

func (w *walker) text(v reflect.Value) string {
	if !v.IsValid() {
		return "nil"
	}
	switch v.Type() {
	// Identify adds what matters of the first three. The others say nothing about what a run does.
	case reflect.TypeFor[*config.Cluster](), reflect.TypeFor[*Facts](), reflect.TypeFor[*corev1.Node](),
		reflect.TypeFor[config.Position](), reflect.TypeFor[*time.Location]():
		return ""
	case reflect.TypeFor[Change]():
		if v.CanInterface() {
			return w.change(v)
		}
	case reflect.TypeFor[*Host]():
		if !v.IsNil() {
			return w.text(v.Elem().FieldByName("Name"))
		}
	}
	switch v.Kind() {
	case reflect.Func, reflect.Chan:
		return ""
	case reflect.Interface:
		return w.text(v.Elem())
	case reflect.Pointer:
		at := pointer{v.Type(), v.Pointer()}
		if w.open[at] {
			return "cycle"
		}
		w.open[at] = true
		defer delete(w.open, at)
		return w.text(v.Elem())
	case reflect.Struct:
		return v.Type().String() + w.fields(v)
	case reflect.Map, reflect.Slice, reflect.Array:
		return w.items(v, w.text)
	case reflect.String:
		return strconv.Quote(v.String())
	default:
		return fmt.Sprintf("%#v", v)
	}
}

// change walks each distinct change once. A group makes the same one on many Nodes.
func (w *walker) change(v reflect.Value) string {
	change, _ := reflect.TypeAssert[Change](v)
	text, walked := w.changes[change]
	if !walked {
		text = v.Type().String() + w.fields(v)
		w.changes[change] = text
	}
	return text
}

func (w *walker) fields(v reflect.Value) string {
	var parts []string
	for field, value := range v.Fields() {
		switch field.Tag.Get("id") {
		case "-":
		case "source":
			parts = append(parts, w.source(value))
		default:
			parts = append(parts, w.text(value))
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (w *walker) items(v reflect.Value, text func(reflect.Value) string) string {
	var parts []string
	for key, item := range v.Seq2() {
		parts = append(parts, w.text(key)+":"+text(item))
	}
	slices.Sort(parts)
	return "[" + strings.Join(parts, ",") + "]"
}

func (w *walker) source(v reflect.Value) string {
	if v.Kind() != reflect.String {
		return w.items(v, w.source)
	}
	sum, err := w.digest(v.String())
	w.err = errors.Join(w.err, err)
	return fmt.Sprintf("%q", sum)
}
