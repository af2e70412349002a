package kube

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/version"
)

// Version returns the API server's version.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	err := c.do(ctx, func(ctx context.Context) error {
		reply, err := c.api.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply, &info)
	})
	return info.GitVersion, err
}
