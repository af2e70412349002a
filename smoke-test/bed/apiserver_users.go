//go:build linux

package bed

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"

	authentication "k8s.io/api/authentication/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const adminUser = "bed-admin"

// User is someone whom an APIServer knows.
type User struct {
	Name       string
	Token      string
	Kubeconfig string // a path
}

func (s *APIServer) writeCredentials(url string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	s.Config = &rest.Config{Host: url, CAData: certificate}

	var users []User
	var tokens string
	for _, u := range []struct{ name, group string }{
		{adminUser, "system:masters"}, {"tool", "system:masters"}, {"alice", "users"}, {"bob", "users"}, {"carol", "users"},
	} {
		user, err := s.newUser(u.name, rand.Text())
		if err != nil {
			return err
		}
		users = append(users, user)
		tokens += fmt.Sprintf("%s,%s,%[2]s,%s\n", user.Token, u.name, u.group)
	}
	s.Admin, s.Tool, s.Users = users[0], users[1], users[2:]
	s.Config.BearerToken = s.Admin.Token
	if s.Client, err = kubernetes.NewForConfig(asBed(s.Config)); err != nil {
		return err
	}
	return writeFiles(s.dir, File{"tls.crt", string(certificate)}, File{"tls.key", string(key)},
		File{"accounts.key", string(accountsKey)}, File{"tokens.csv", tokens}, File{"audit-policy.yaml", auditPolicy})
}

func (s *APIServer) newUser(name, token string) (User, error) {
	user := User{Name: name, Token: token, Kubeconfig: filepath.Join(s.dir, rand.Text()+".conf")}
	return user, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"bed": {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"bed": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"bed": {Cluster: "bed", AuthInfo: "bed"}},
		CurrentContext: "bed",
	}, user.Kubeconfig)
}

// ServiceAccount returns credentials for an existing service account.
func (s *APIServer) ServiceAccount(ctx context.Context, namespace, name string) (User, error) {
	reply, err := s.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(ctx, name, &authentication.TokenRequest{}, meta.CreateOptions{})
	if err != nil {
		return User{}, err
	}
	return s.newUser("system:serviceaccount:"+namespace+":"+name, reply.Status.Token)
}
