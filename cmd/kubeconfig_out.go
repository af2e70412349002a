package cmd

import (
	"fmt"

	"github.com/nodectl/nodectl/internal/kube"
)

// checkKubeconfigOut refuses a --kubeconfig-out file that can't be merged into, before the run changes anything.
func (in *invocation) checkKubeconfigOut() error {
	return in.updateKubeconfigOut(func([]byte) ([]byte, error) { return nil, nil })
}

// saveKubeconfigOut merges an admin kubeconfig into the --kubeconfig-out file.
func (in *invocation) saveKubeconfigOut(admin []byte) error {
	var context string
	err := in.updateKubeconfigOut(func(existing []byte) (merged []byte, err error) {
		merged, context, err = kube.MergeKubeconfig(existing, admin)
		return merged, err
	})
	if err == nil {
		in.log.Infof("the current context of %s is now %s", in.flags.String("kubeconfig-out"), context)
	}
	return err
}

func (in *invocation) updateKubeconfigOut(change func([]byte) ([]byte, error)) error {
	path := in.flags.String("kubeconfig-out")
	if path == "" {
		return nil
	}
	err := updateSecretFile(in.flags.Context, path, func(existing []byte) ([]byte, error) {
		if !kube.IsKubeconfig(existing) {
			return nil, fmt.Errorf("%s is not a kubeconfig: name another file", path)
		}
		return change(existing)
	})
	if err != nil {
		return fmt.Errorf("--kubeconfig-out: %w", err)
	}
	return nil
}
