package config

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/nodectl/nodectl/config/internal/wording"
)

// CheckEntry returns the reason why a file could not apply a key with this value, or nil.
func CheckEntry(key Key, value string) error {
	if err := CheckKey(key, ApplyVerb); err != nil {
		return err
	}
	return CheckValue(key, value)
}

// CheckKey returns the reason why a file could not name a key under this verb, or nil.
func CheckKey(key Key, v Verb) error {
	if err := CheckKeySyntax(key, v != DeleteVerb); err != nil {
		return err
	}
	switch {
	case ownKey(key.Name):
		return fmt.Errorf("%s is one of nodectl's own keys; use another prefix", key.Name)
	case v == InstallVerb:
		if key.Kind == Label && inDomain(key.Name, "kubernetes.io", "k8s.io") && !kubeletapis.IsKubeletLabel(key.Name) {
			return fmt.Errorf("a kubelet may not set %s and would refuse to start; move it to labels.apply", key.Name)
		}
	case kubeletOwns(key):
		return fmt.Errorf("the kubelet owns %s and would put its own value back; leave it out", key.Name)
	case lifecycleTaint(key):
		return fmt.Errorf("the taint %s is one that Kubernetes adds and removes by itself; leave it out", key.Name)
	}
	return nil
}

// Effects returns the effects that a taint can have.
func Effects() []string { return []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} }

// CheckKeySyntax returns the reason why Kubernetes would not accept a key, or nil.
func CheckKeySyntax(key Key, needsEffect bool) error {
	name := key.Name
	if key.Kind == Annotation {
		name = strings.ToLower(name)
	}
	switch last := name[strings.LastIndexByte(name, '/')+1:]; {
	case strings.HasSuffix(name+key.Effect, "-"):
		return fmt.Errorf("a trailing dash is kubectl's way to remove a key; list %s under delete", wording.Quote(strings.TrimSuffix(key.String(), "-")))
	case len(last) > content.LabelValueMaxLength && !strings.ContainsAny(last, ": "):
		return fmt.Errorf("%s key %s has a name of %d characters; shorten it to %d", key.Kind, wording.Quote(key.Name), len(last), content.LabelValueMaxLength)
	case key.Kind != Taint && strings.Contains(name, ":"):
		return fmt.Errorf("%s key %s contains a colon; write key=value, or move a taint to taints", key.Kind, wording.Quote(key.Name))
	case len(content.IsLabelKey(name)) > 0:
		return fmt.Errorf("invalid %s key %s; write an optional lower-case domain and /, then %s", key.Kind, wording.Quote(key.Name), wording.NameRule)
	case key.Kind != Taint:
	case key.Effect == "" && needsEffect:
		return fmt.Errorf("taint %s has no effect; end it with :NoSchedule, :PreferNoSchedule or :NoExecute", name)
	case key.Effect != "" && !slices.Contains(Effects(), key.Effect):
		return fmt.Errorf("unknown taint effect %s; %s", wording.Quote(key.Effect), wording.Suggest(key.Effect, Effects()))
	}
	return nil
}

// CheckValue returns the reason why Kubernetes would not accept a value for a key, or nil.
func CheckValue(key Key, value string) error {
	if key.Kind == Annotation || len(content.IsLabelValue(value)) == 0 {
		return nil
	}
	_, effect, _ := strings.Cut(value, ":")
	switch {
	case key.Kind == Label && slices.Contains(Effects(), effect):
		return fmt.Errorf("label %s has a taint's effect; move it to taints", key.Name)
	case len(value) > content.LabelValueMaxLength:
		return fmt.Errorf("the value of %s %s has %d characters; shorten it to %d, or use an annotation", key.Kind, key.Name, len(value), content.LabelValueMaxLength)
	case strings.ContainsAny(value, wording.CurlyQuotes):
		return fmt.Errorf("the value of %s %s contains curly quotes; remove them", key.Kind, key.Name)
	}
	return fmt.Errorf("invalid value %s for %s %s; use %s, or use an annotation", wording.Quote(value), key.Kind, key.Name, wording.NameRule)
}

// ParseTaint reads key[=value]:Effect.
func ParseTaint(text string) (Key, string, error) {
	key, value, _ := SplitEntry(Taint, text)
	if err := CheckKeySyntax(key, true); err != nil {
		return Key{}, "", err
	}
	if err := CheckValue(key, value); err != nil {
		return Key{}, "", err
	}
	return key, value, nil
}

// SplitEntry splits key=value or key[=value]:Effect into its parts. It does not validate them.
func SplitEntry(kind Kind, text string) (key Key, value string, hasValue bool) {
	key.Kind = kind
	if entry, effect, found := strings.CutLast(text, ":"); found && kind == Taint {
		text, key.Effect = entry, strings.TrimSpace(effect)
	}
	name, value, hasValue := strings.Cut(text, "=")
	key.Name = strings.TrimSpace(name)
	if kind != Annotation {
		value = strings.TrimSpace(value)
	}
	return key, value, hasValue
}
