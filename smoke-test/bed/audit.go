//go:build linux

package bed

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Where hosts keep the audit policy and log.
const (
	auditPolicyFile = "/etc/bed/audit-policy.yaml"
	auditDir        = "/var/log/bed"
	auditFile       = auditDir + "/audit.log"
)

// auditPolicy leaves out Kubernetes' own components. It keeps the RequestReceived stage, which alone is
// written before the client has its answer.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: None
    users: [` + adminUser + `, system:apiserver, system:anonymous, system:kube-controller-manager, system:kube-scheduler]
  - level: None
    userGroups: [system:nodes, system:bootstrappers, "system:serviceaccounts:kube-system"]
  - level: Metadata
`

// userAgent marks the bed's own clients, whose requests aren't counted as events.
const userAgent = "nodectl-bed"

// Audit is an API server's log of requests, from users other than Kubernetes' own components.
type Audit struct{ path string }

// Mark is a place in an audit log. The zero Mark is its start.
type Mark int64

// Event is one request.
type Event struct {
	Verb        string // get, list, watch, create, update, patch, delete and so on
	Resource    string // such as nodes; empty for paths such as /version
	Subresource string
	Namespace   string
	Name        string
	URI         string
	User        string
	UserAgent   string
	Code        int // the HTTP status; 0 until the server has logged its answer
}

// Events are requests in the order of their arrival.
type Events []Event

// Audit is the log of the API server on a controller that Kubeadm built or that has K0sConfig.
func (h *Host) Audit() Audit { return Audit{filepath.Join(h.dir, "disk", auditFile)} }

// Mark returns the present end of the log.
func (a Audit) Mark() (Mark, error) {
	info, err := os.Stat(a.path)
	if err != nil {
		return 0, err
	}
	return Mark(info.Size()), nil
}

// auditLine is one stage of a request.
type auditLine struct {
	AuditID, Stage, Verb, RequestURI, UserAgent string

	User           struct{ Username string }
	ObjectRef      struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

// Since returns the requests that arrived after mark. Any that has been answered is among them.
func (a Audit) Since(mark Mark) (Events, error) {
	f, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.Seek(int64(mark), io.SeekStart); err != nil {
		return nil, err
	}

	var events Events
	places := map[string]int{}
	for lines, first := bufio.NewReader(f), true; ; first = false {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a line with no end is still being written
			return events, nil
		}
		var line auditLine
		if err := errors.Join(err, json.Unmarshal(text, &line)); err != nil {
			if first && mark > 0 { // the mark fell inside a line that was being written
				continue
			}
			return nil, fmt.Errorf("read %s: %w", a.path, err)
		}
		if line.Stage == "RequestReceived" && line.UserAgent != userAgent {
			places[line.AuditID] = len(events)
			events = append(events, Event{})
		}
		// Later stages know more, such as the name of a created object.
		if i, ok := places[line.AuditID]; ok {
			ref := line.ObjectRef
			events[i] = Event{
				Verb: line.Verb, Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
				URI: line.RequestURI, User: line.User.Username, UserAgent: line.UserAgent, Code: line.ResponseStatus.Code,
			}
		}
	}
}

// Where returns the events that keep accepts.
func (events Events) Where(keep func(Event) bool) Events {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return !keep(e) })
}

// From returns the events whose user agent starts with prefix.
func (events Events) From(prefix string) Events {
	return events.Where(func(e Event) bool { return strings.HasPrefix(e.UserAgent, prefix) })
}

// Writes returns the events that aren't reads.
func (events Events) Writes() Events {
	return events.Where(func(e Event) bool { return !slices.Contains([]string{"get", "list", "watch"}, e.Verb) })
}
