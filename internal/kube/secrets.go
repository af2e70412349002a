package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeleteSystemSecrets deletes Secrets in kube-system, and the Secrets that own them.
// kubeadm makes a join token the owner of the certificates that it shares.
func (c *Client) DeleteSystemSecrets(ctx context.Context, names []string) error {
	secrets := c.api.CoreV1().Secrets(metav1.NamespaceSystem)
	var failures []error
	for i := 0; i < len(names); i++ {
		name := names[i]
		err := c.do(ctx, func(ctx context.Context) error {
			secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			for _, owner := range secret.OwnerReferences {
				if owner.Kind == "Secret" {
					names = append(names, owner.Name)
				}
			}
			return secrets.Delete(ctx, name, metav1.DeleteOptions{})
		})
		if !apierrors.IsNotFound(err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
