package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// call runs one of the functions of restore.sh.
func (d Datastore) call(ctx context.Context, function string, stdin io.Reader, args ...string) (string, error) {
	vars := Vars{"old_data": plan.OldDataDir, "ca": d.Access.CA, "pair": d.Access.ClientPair}
	maps.Copy(vars, d.Functions.Vars)
	return d.Change(ctx, remote.Command{Script: d.Functions.Script + function + ` "$@"`, Vars: vars, Args: args, Stdin: stdin})
}

// Stage readies a restore, and uploads the backup if there is one. For an installed controller, it returns etcd's address for its peers.
func (d Datastore) Stage(ctx context.Context, backup *archive.File) (peer string, err error) {
	if backup != nil {
		if err := d.uploadBackup(ctx, backup); err != nil {
			return "", err
		}
	}
	if d.Facts.State != plan.Member {
		return "", nil
	}
	return d.call(ctx, "stage_restore", nil, Bool(backup != nil))
}

func (d Datastore) uploadBackup(ctx context.Context, backup *archive.File) error {
	output, input := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packed <- backup.Repack(input, time.Now())
		_ = input.Close() // After an error the archive has no checksums, so the host refuses it.
	}()
	_, err := d.call(ctx, "receive_backup", output, strconv.FormatInt(backup.DatabaseSize, 10))
	_ = output.Close()
	if packErr := <-packed; !errors.Is(packErr, io.ErrClosedPipe) {
		return cmp.Or(packErr, err)
	}
	return err
}

// PutAPIFiles writes the backup's files for these flags of the API server.
func (d Datastore) PutAPIFiles(ctx context.Context, backup *archive.File, paths map[string]string) error {
	var args []string
	for _, flag := range slices.Sorted(maps.Keys(paths)) {
		args = append(args, paths[flag], backup.APIFiles[flag], Bool(flag == plan.EncryptionFlag))
	}
	_, err := d.call(ctx, "put_api_files", nil, args...)
	return err
}

// Seed gives a new host the staged backup's keys and data, for the install that follows.
func (d Datastore) Seed(ctx context.Context) error {
	if d.Facts.State != plan.Empty {
		return errors.New("a backup can only start a cluster on an empty host")
	}
	_, err := d.call(ctx, "seed_host", nil)
	return err
}

// Stop stops the control plane, also across a reboot, and sets etcd's data aside. With keepData it sets a copy aside.
func (d Datastore) Stop(ctx context.Context, keepData bool) error {
	_, err := d.call(ctx, "stop_for_restore", nil, Bool(keepData))
	return err
}

// StartAlone starts the only member of etcd, with the staged backup's data or else with its own. It returns when it began, by the host's clock.
func (d Datastore) StartAlone(ctx context.Context, fromBackup bool) (time.Time, error) {
	return ParseTime(d.call(ctx, "start_alone", nil, Bool(fromBackup)))
}

// StartLearner starts the control plane with a new etcd member. It returns when it began, by the host's clock.
func (d Datastore) StartLearner(ctx context.Context, learner EtcdLearner) (time.Time, error) {
	return ParseTime(d.call(ctx, "start_learner", nil, learner.Others))
}

// AwaitAPI waits until the control plane that was started serves.
func (d Datastore) AwaitAPI(ctx context.Context) error {
	_, err := d.call(ctx, "finish_restore", nil)
	return err
}

// EtcdLearner is a new member of etcd that has no vote yet.
type EtcdLearner struct {
	ID string
	// Others lists the other members, as etcd's --initial-cluster takes them.
	Others string
}

// AddLearner adds a member with this address to etcd, through this host.
func (e Etcd) AddLearner(ctx context.Context, peer string) (EtcdLearner, error) {
	reply, err := e.ask[struct {
		Member  etcdMember
		Members []etcdMember
	}](ctx, e.Access.ClientPair, localEtcd+"/v3/cluster/member/add", fmt.Sprintf(`{"peerURLs":[%q],"isLearner":true}`, peer))
	var others []string
	for _, member := range reply.Members {
		for _, address := range member.PeerURLs {
			if member.ID != reply.Member.ID {
				others = append(others, cmp.Or(member.Name, member.ID)+"="+address)
			}
		}
	}
	return EtcdLearner{ID: reply.Member.ID, Others: strings.Join(others, ",")}, err
}

// Promote gives a learner its vote. etcd refuses until the learner has caught up.
func (e Etcd) Promote(ctx context.Context, learner EtcdLearner) error {
	_, err := e.ask[struct{}](ctx, e.Access.ClientPair, localEtcd+"/v3/cluster/member/promote", fmt.Sprintf(`{"ID":%q}`, learner.ID))
	return err
}

// RestartUnit restarts a service with the settings that it has. It returns when the old one was gone, by the host's clock.
func (h *Host) RestartUnit(ctx context.Context, unit string) (time.Time, error) {
	return ParseTime(h.Change(ctx, remote.Command{Script: script("restart-unit"), Vars: Vars{"unit": unit}}))
}
