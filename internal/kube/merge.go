package kube

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// IsKubeconfig reports whether text is a kubeconfig. Empty text is one.
// It checks the fields itself, because client-go reads any YAML map as a kubeconfig with no entries.
func IsKubeconfig(text []byte) bool {
	var fields map[string]yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&fields); err != nil {
		return errors.Is(err, io.EOF)
	}
	if !errors.Is(documents.Decode(new(yaml.Node)), io.EOF) {
		return false // A merge would lose the second document.
	}
	for name := range fields {
		if !slices.Contains([]string{"apiVersion", "kind", "preferences", "clusters", "users", "contexts", "current-context", "extensions"}, name) {
			return false
		}
	}
	_, err := clientcmd.Load(text)
	return err == nil
}

// MergeKubeconfig adds the current context of admin, with its cluster and user, to an existing kubeconfig.
// It returns the result and the name of the context, which becomes the current one.
// An entry whose name is taken by something else gets a number, as in admin-2.
func MergeKubeconfig(existing, admin []byte) (merged []byte, context string, err error) {
	file, err := clientcmd.Load(existing)
	if err != nil {
		return nil, "", err
	}
	added, err := clientcmd.Load(admin)
	if err != nil {
		return nil, "", err
	}
	names := added.Contexts[added.CurrentContext]
	cluster, user := added.Clusters[names.Cluster], added.AuthInfos[names.AuthInfo]

	// A context may name entries that are in another file of KUBECONFIG. Those names are taken too.
	var clustersInUse, usersInUse []string
	for _, other := range file.Contexts {
		clustersInUse, usersInUse = append(clustersInUse, other.Cluster), append(usersInUse, other.AuthInfo)
	}

	names.Cluster = addEntry(file.Clusters, clustersInUse, names.Cluster, cluster, func(old *clientcmdapi.Cluster) bool {
		return old.Server == cluster.Server && bytes.Equal(old.CertificateAuthorityData, cluster.CertificateAuthorityData)
	})
	names.AuthInfo = addEntry(file.AuthInfos, usersInUse, names.AuthInfo, user, func(old *clientcmdapi.AuthInfo) bool {
		return sameUser(old.ClientCertificateData, user.ClientCertificateData, cluster.CertificateAuthorityData)
	})
	saved := file.AuthInfos[names.AuthInfo] // It may hold a certificate that has since been renewed.
	saved.ClientCertificateData, saved.ClientKeyData = user.ClientCertificateData, user.ClientKeyData
	file.CurrentContext = addEntry(file.Contexts, nil, added.CurrentContext, names, func(old *clientcmdapi.Context) bool {
		return old.Cluster == names.Cluster && old.AuthInfo == names.AuthInfo
	})
	merged, err = clientcmd.Write(*file)
	return merged, file.CurrentContext, err
}

// addEntry adds an entry under the first free name of name, name-2 and so on, and returns that name.
// If it finds the same entry first, it keeps that one, with any settings that the user added.
func addEntry[Entry any](entries map[string]*Entry, inUse []string, name string, entry *Entry, same func(*Entry) bool) string {
	candidate := name
	for n := 2; entries[candidate] != nil || slices.Contains(inUse, candidate); n++ {
		if old := entries[candidate]; old != nil && same(old) {
			return candidate
		}
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	entries[candidate] = entry
	return candidate
}

// sameUser reports whether an old certificate has the current one's subject, and was signed by this cluster's CA.
func sameUser(oldPEM, currentPEM, caPEM []byte) bool {
	// PEM that can't be parsed gives no certificates, and so no match.
	old, _ := cert.ParseCertsPEM(oldPEM)
	current, _ := cert.ParseCertsPEM(currentPEM)
	authorities, _ := cert.ParseCertsPEM(caPEM)
	return len(old) > 0 && len(current) > 0 && bytes.Equal(old[0].RawSubject, current[0].RawSubject) &&
		slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool { return old[0].CheckSignatureFrom(ca) == nil })
}
