package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

// CheckEntry reports why a file could not apply a key with this value, or nil.
func CheckEntry(key Key, value string) error {
	if fault := (keyUse{key, applyVerb}).fault(); fault != "" {
		return errors.New(fault)
	}
	return checkValue(key, value)
}

// keyUse is a key in one section.
type keyUse struct {
	Key
	verb verb
}

// fault says what is wrong with the use, and is empty where nothing is.
func (u keyUse) fault() string {
	if err := checkKey(u.Key, u.verb != deleteVerb); err != nil {
		return err.Error()
	}
	switch {
	case ownKey(u.Name):
		return fmt.Sprintf("%s belongs to nodectl's own bookkeeping; use another prefix", u.Name)
	case u.verb == installVerb:
		if u.Kind == Label && inDomain(u.Name, "kubernetes.io", "k8s.io") && !kubeletapis.IsKubeletLabel(u.Name) {
			return fmt.Sprintf("a kubelet may not set %s and would refuse to start; move it to labels.apply", u.Name)
		}
	case kubeletOwns(u.Key):
		return fmt.Sprintf("the kubelet owns %s and would put its own value back; leave it out", u.Name)
	case lifecycleTaint(u.Key):
		return fmt.Sprintf("Kubernetes sets and lifts the taint %s by itself; leave it out", u.Name)
	}
	return ""
}

func effects() []string { return []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} }

const nameRule = "letters, digits, '-', '_' and '.', with a letter or digit at each end"

func checkKey(key Key, needsEffect bool) error {
	name := key.Name
	if key.Kind == Annotation {
		name = strings.ToLower(name)
	}
	switch last := name[strings.LastIndexByte(name, '/')+1:]; {
	case strings.HasSuffix(name+key.Effect, "-"):
		return fmt.Errorf("a trailing dash is kubectl's way to remove a key; list %s under delete", quote(strings.TrimSuffix(key.String(), "-")))
	case len(last) > content.LabelValueMaxLength && !strings.ContainsAny(last, ": "):
		return fmt.Errorf("%s key %s has a name of %d characters; shorten it to %d", key.Kind, quote(key.Name), len(last), content.LabelValueMaxLength)
	case key.Kind != Taint && strings.Contains(name, ":"):
		return fmt.Errorf("%s key %s holds a colon; write key=value, or move a taint to taints", key.Kind, quote(key.Name))
	case len(content.IsLabelKey(name)) > 0:
		return fmt.Errorf("invalid %s key %s; write an optional lower-case domain and /, then %s", key.Kind, quote(key.Name), nameRule)
	case key.Kind != Taint:
	case key.Effect == "" && needsEffect:
		return fmt.Errorf("taint %s has no effect; end it with :NoSchedule, :PreferNoSchedule or :NoExecute", name)
	case key.Effect != "" && !slices.Contains(effects(), key.Effect):
		return fmt.Errorf("unknown taint effect %s; %s", quote(key.Effect), suggest(key.Effect, effects()))
	}
	return nil
}

func checkValue(key Key, value string) error {
	if key.Kind == Annotation || len(content.IsLabelValue(value)) == 0 {
		return nil
	}
	_, effect, _ := strings.Cut(value, ":")
	switch {
	case key.Kind == Label && slices.Contains(effects(), effect):
		return fmt.Errorf("label %s has a taint's effect; move it to taints", key.Name)
	case len(value) > content.LabelValueMaxLength:
		return fmt.Errorf("the value of %s %s has %d characters; shorten it to %d, or use an annotation", key.Kind, key.Name, len(value), content.LabelValueMaxLength)
	case strings.ContainsAny(value, curlyQuotes):
		return fmt.Errorf("the value of %s %s holds curly quotes; remove them", key.Kind, key.Name)
	}
	return fmt.Errorf("invalid value %s for %s %s; use %s, or use an annotation", quote(value), key.Kind, key.Name, nameRule)
}

// ParseTaint reads key[=value]:Effect.
func ParseTaint(text string) (Key, string, error) {
	key, value, _ := splitEntry(Taint, text)
	if err := checkKey(key, true); err != nil {
		return Key{}, "", err
	}
	if err := checkValue(key, value); err != nil {
		return Key{}, "", err
	}
	return key, value, nil
}

// splitEntry takes key=value or key[=value]:Effect apart without judging it.
func splitEntry(kind Kind, text string) (key Key, value string, hasValue bool) {
	key.Kind = kind
	if i := strings.LastIndexByte(text, ':'); kind == Taint && i >= 0 {
		text, key.Effect = text[:i], strings.TrimSpace(text[i+1:])
	}
	name, value, hasValue := strings.Cut(text, "=")
	key.Name = strings.TrimSpace(name)
	if kind != Annotation {
		value = strings.TrimSpace(value)
	}
	return key, value, hasValue
}
