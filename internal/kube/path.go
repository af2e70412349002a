package kube

import (
	"context"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// ReadPath returns what the API has at a path, which may have a query. An object is in JSON. It is nil if there is nothing.
func (c *Client) ReadPath(ctx context.Context, path string) ([]byte, error) {
	reply, err := c.atPath(ctx, path, rest.Interface.Get)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return reply, err
}

// PatchPath applies a JSON merge patch to the object at a path.
func (c *Client) PatchPath(ctx context.Context, path string, patch []byte) error {
	_, err := c.atPath(ctx, path, func(api rest.Interface) *rest.Request { return api.Patch(types.MergePatchType).Body(patch) })
	return err
}

// CreateIn adds an object, given in JSON, to the collection at a path.
func (c *Client) CreateIn(ctx context.Context, collection string, object []byte) error {
	_, err := c.atPath(ctx, collection, func(api rest.Interface) *rest.Request {
		return api.Post().SetHeader("Content-Type", runtime.ContentTypeJSON).Body(object)
	})
	return err
}

func (c *Client) atPath(ctx context.Context, path string, start func(rest.Interface) *rest.Request) (reply []byte, err error) {
	parsed, err := url.Parse(path)
	if err != nil {
		return nil, err
	}
	err = c.do(ctx, func(ctx context.Context) error {
		request := start(c.api.CoreV1().RESTClient()).AbsPath(parsed.Path).SetHeader("Accept", "application/json, */*")
		for name := range parsed.Query() {
			request.Param(name, parsed.Query().Get(name))
		}
		result := request.Do(ctx)
		reply, _ = result.Raw() // Error gives the same failure, with the server's message.
		return result.Error()
	})
	return reply, err
}
