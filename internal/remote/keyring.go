package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	rigagent "github.com/k0sproject/rig/pkg/ssh/agent"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/memo"
)

// identity says which keys to offer to a host.
type identity struct {
	keyPath      string   // from the cluster file: must exist, and comes first
	files        []string // from ssh_config, unless defaults is set
	defaults     bool
	certificates []string
	only         bool // IdentitiesOnly
	agent        string
	noAgent      bool
}

// keyring reads each key file and asks each agent once for all hosts.
type keyring struct {
	life       context.Context
	timeout    time.Duration
	passphrase func(keyPath string) ([]byte, error)

	files     memo.Map[*keyFile]
	public    memo.Map[ssh.PublicKey]
	agents    memo.Map[[]ssh.Signer]
	prompting sync.Mutex
	// lastAccepted is the key of the last successful login. It is offered early, because every refused key costs a
	// round trip.
	lastAccepted atomic.Pointer[ssh.PublicKey]
}

// offer is one key or certificate to try.
type offer struct {
	name   string
	public ssh.PublicKey
	signer ssh.Signer // nil while locked
	file   *keyFile
}

// offers returns the keys in the order to try them, and the reasons why others were skipped. unlocked holds the
// keys that a server has asked for already.
func (k *keyring) offers(id identity, unlocked map[*keyFile]ssh.Signer) (offers []offer, skipped []string, err error) {
	var agentKeys []ssh.Signer
	if !id.noAgent {
		if agentKeys, err = k.agents.Get(id.agent, func() ([]ssh.Signer, error) { return k.listAgent(id.agent) }); err != nil {
			skipped = append(skipped, err.Error())
		}
	}
	paths := id.files
	if id.keyPath != "" {
		paths = []string{id.keyPath}
	}
	var fromFiles, fromAgent []offer
	for _, path := range paths {
		file, err := k.files.Get(path, func() (*keyFile, error) { return k.load(path) })
		switch {
		case err == nil:
			fromFiles = append(fromFiles, file.offer(agentKeys, unlocked[file]))
		case id.keyPath != "":
			return nil, nil, err
		case !id.defaults || !errors.Is(err, os.ErrNotExist):
			skipped = append(skipped, err.Error())
		}
	}
	for _, signer := range agentKeys {
		o := offer{name: "agent key " + ssh.FingerprintSHA256(plainKey(parsed(signer))), public: parsed(signer), signer: signer}
		// A certificate for a named key may be in the agent alone.
		if !id.only || slices.ContainsFunc(fromFiles, func(f offer) bool { return sameKey(f.public, plainKey(o.public)) }) {
			fromAgent = append(fromAgent, o)
		}
	}
	all := slices.Concat(fromFiles, fromAgent)
	if id.defaults {
		all = slices.Concat(fromAgent, fromFiles)
	}
	all = k.withCertificates(all, id.certificates)
	k.rank(all, fromFiles, id)
	for _, o := range all {
		if !slices.ContainsFunc(offers, func(seen offer) bool { return sameKey(seen.public, o.public) }) {
			offers = append(offers, o)
		}
	}
	return offers, skipped, nil
}

// remember records which key a successful login used: the last one that it tried.
func (k *keyring) remember(tried []offer) {
	if len(tried) > 0 {
		k.lastAccepted.Store(&tried[len(tried)-1].public)
	}
}

// rank sorts the keys. Those that the settings name come first, with their certificates. Within each of the two
// groups, the last accepted key comes first.
func (k *keyring) rank(all, fromFiles []offer, id identity) {
	last := k.lastAccepted.Load()
	rank := func(o offer) (rank int) {
		if id.defaults || !slices.ContainsFunc(fromFiles, func(f offer) bool { return sameKey(plainKey(f.public), plainKey(o.public)) }) {
			rank += 2
		}
		if last == nil || !sameKey(*last, o.public) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(all, func(a, b offer) int { return rank(a) - rank(b) })
}

// parsed returns an agent's key as its concrete type, so that a certificate can be recognized.
func parsed(signer ssh.Signer) ssh.PublicKey {
	if key, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil {
		return key
	}
	return signer.PublicKey()
}

func (f *keyFile) offer(agentKeys []ssh.Signer, unlocked ssh.Signer) offer {
	o := offer{name: f.path, public: f.public, signer: unlocked, file: f}
	if !f.locked {
		o.signer, _ = f.unlock()
	} else if i := slices.IndexFunc(agentKeys, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), f.public) }); i >= 0 {
		o.signer = agentKeys[i]
	}
	return o
}

// withCertificates puts each key's certificates before it.
func (k *keyring) withCertificates(keys []offer, paths []string) []offer {
	var all []offer
	for _, o := range keys {
		candidates := paths
		if o.file != nil {
			candidates = slices.Concat(paths, []string{privatePath(o.file.path) + "-cert.pub"})
		}
		for _, path := range candidates {
			key, _ := k.public.Get(path, func() (ssh.PublicKey, error) { return readPublicKey(path) })
			cert, ok := key.(*ssh.Certificate)
			if !ok || !sameKey(cert.Key, o.public) {
				continue
			}
			certified := offer{name: path, public: cert, file: o.file}
			if o.signer != nil {
				certified.signer, _ = ssh.NewCertSigner(cert, o.signer) // fails only if the keys differ
			}
			all = append(all, certified)
		}
		all = append(all, o)
	}
	return all
}

func (k *keyring) listAgent(socket string) ([]ssh.Signer, error) {
	ctx, cancel := withTimeout(k.life, k.timeout)
	defer cancel()
	signers, err := await.Call(ctx, func() ([]ssh.Signer, error) {
		client, err := k.openAgent(socket)
		if client == nil {
			return nil, err
		}
		return client.Signers()
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("ssh-agent: %w", err)
	}
	return signers, nil
}

// openAgent connects to the agent, or returns nil if there is none. On Windows it uses rig's client, which finds
// Pageant and the named pipe. On other systems that client takes no socket path and can't be closed.
func (k *keyring) openAgent(socket string) (agent.Agent, error) {
	if runtime.GOOS == "windows" {
		return rigagent.NewClient()
	}
	if socket == "" {
		return nil, nil
	}
	conn, err := new(net.Dialer).DialContext(k.life, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(k.life, func() { _ = conn.Close() })
	return agent.NewClient(conn), nil
}
