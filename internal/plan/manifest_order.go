package plan

import (
	"slices"

	admission "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// orderManifests puts Namespaces and CRDs first, because other objects need them. The rest keep their order,
// except that what serves a webhook goes before it: a webhook that is down could refuse its own Deployment for ever.
func orderManifests(listed []Manifest) []Manifest {
	ordered, placed := make([]Manifest, 0, len(listed)), map[ObjectRef]bool{}
	place := func(m Manifest) {
		if !placed[m.Ref] {
			ordered, placed[m.Ref] = append(ordered, m), true
		}
	}
	placeAll := func(wanted func(ObjectRef) bool) {
		for _, m := range listed {
			if wanted(m.Ref.key()) {
				place(m)
			}
		}
	}
	placeAll(func(ref ObjectRef) bool { return ref.is("Namespace", crdKind) })
	for _, m := range listed {
		for _, service := range m.webhookServices() {
			parts := partsOf(service, listed)
			placeAll(func(ref ObjectRef) bool { return parts[ref] })
		}
		place(m)
	}
	return ordered
}

// as returns the fields of an object that T has. A malformed object may lack some, and the server refuses it later.
func (m Manifest) as[T any]() (fields T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(m.Object, &fields)
	return fields
}

// webhookServices returns the Services that an admission webhook's configuration calls.
func (m Manifest) webhookServices() (services []ObjectRef) {
	if !m.Ref.is("ValidatingWebhookConfiguration."+admission.GroupName, "MutatingWebhookConfiguration."+admission.GroupName) {
		return nil
	}
	// Both kinds name their Services in the same way.
	for _, webhook := range m.as[admission.ValidatingWebhookConfiguration]().Webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			services = append(services, ObjectRef{Kind: "Service", Namespace: service.Namespace, Name: service.Name})
		}
	}
	return services
}

// partsOf returns a Service, the listed workloads that it selects, and the objects that their pods may need to start.
func partsOf(service ObjectRef, listed []Manifest) map[ObjectRef]bool {
	parts := map[ObjectRef]bool{service: true}
	at := slices.IndexFunc(listed, func(m Manifest) bool { return m.Ref.key() == service })
	if at < 0 {
		return parts
	}
	selector := listed[at].as[corev1.Service]().Spec.Selector
	selects := func(m Manifest) bool {
		// These kinds have their pods' labels in the same place.
		return m.Ref.is("Deployment.apps", "DaemonSet.apps", "StatefulSet.apps") && m.Ref.key().Namespace == service.Namespace &&
			len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(m.as[appsv1.Deployment]().Spec.Template.Labels))
	}
	for _, m := range listed {
		if !selects(m) {
			continue
		}
		parts[m.Ref.key()] = true
		// A pod can name other objects in many fields, so every value counts as a name.
		for value := range leaves(m.Object) {
			for _, kind := range []string{"ServiceAccount", "Secret", "ConfigMap"} {
				parts[ObjectRef{Kind: kind, Namespace: service.Namespace, Name: value.text}] = true
			}
		}
	}
	return parts
}
