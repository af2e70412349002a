// Command floor does the minimum work that a nodectl task needs, as a lower bound for the benchmark.
//
//	floor list KUBECONFIG
//	floor patch KUBECONFIG N VALUE
//	floor parse FILE
//	floor login ADDRESS...
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"gopkg.in/yaml.v3"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
)

const window = 32

func main() {
	var err error
	switch ctx, args := context.Background(), os.Args[1:]; {
	case len(args) == 2 && args[0] == "list":
		err = list(ctx, args[1])
	case len(args) == 4 && args[0] == "patch":
		err = patch(ctx, args[1], args[2], args[3])
	case len(args) == 2 && args[0] == "parse":
		err = parse(args[1])
	case len(args) > 1 && args[0] == "login":
		err = login(ctx, args[1:])
	default:
		err = errors.New("usage: floor list|patch|parse|login ARGUMENTS")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "floor:", err)
		os.Exit(1)
	}
}

func list(ctx context.Context, kubeconfig string) error {
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	settings.DisableCompression = true
	_, err = typed.NewForConfigOrDie(settings).Nodes().List(ctx, meta.ListOptions{})
	return err
}

// patch reads nothing first, guards nothing and records nothing.
func patch(ctx context.Context, kubeconfig, count, value string) error {
	settings, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	n, countErr := strconv.Atoi(count)
	if err := errors.Join(err, countErr); err != nil {
		return err
	}
	settings.QPS = -1
	nodes := metadata.NewForConfigOrDie(settings).Resource(core.SchemeGroupVersion.WithResource("nodes"))
	var group errgroup.Group
	group.SetLimit(window)
	for i := range n {
		group.Go(func() error {
			body := fmt.Appendf(nil, `{"metadata":{"labels":{"rack":"%s-%d"}}}`, value, i)
			_, err := nodes.Patch(ctx, fmt.Sprintf("n%04d", i), types.MergePatchType, body, meta.PatchOptions{})
			return err
		})
	}
	return group.Wait()
}

func parse(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, new(yaml.Node))
}

// login uses nodectl's own SSH client, which is cheaper than OpenSSH's, and runs nothing.
func login(ctx context.Context, addresses []string) error {
	dialer := remote.NewDialer(remote.Options{Log: logrus.New(), Environ: config.ParseEnviron(os.Environ())})
	defer dialer.Close()
	var group errgroup.Group
	group.SetLimit(window)
	for _, address := range addresses {
		group.Go(func() error {
			conn, err := dialer.Connect(ctx, config.Transport{SSH: &config.SSH{Address: address}})
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = conn.Run(ctx, remote.Command{Script: ":", AsUser: true})
			return err
		})
	}
	return group.Wait()
}
