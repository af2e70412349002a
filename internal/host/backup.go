package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Datastore backs up and restores a controller's copy of the cluster's data. Each distribution fills one in.
type Datastore struct {
	Etcd
	// Local is set if the controller runs etcd itself, or will.
	Local bool
	// Files are the keys and settings that a backup holds: each one's path on the host, by its name in the archive.
	Files map[string]string
	// Dump, if set, prints a tar stream with a database that is not etcd's.
	Dump *remote.Command
	// APIFiles and UpgradeCopies are as in [plan.DataFacts].
	APIFiles      map[string]string
	UpgradeCopies string
	// Functions defines the shell functions that restore.sh asks of a distribution.
	Functions remote.Command
}

// APIFiles returns the paths of the files without which an API server doesn't start, by flag. It leaves out certificates.
func APIFiles(valueOf func(flag string) string) map[string]string {
	paths := map[string]string{}
	for _, flag := range []string{
		plan.EncryptionFlag, "admission-control-config-file", "audit-policy-file", "audit-webhook-config-file",
		"authentication-config", "authentication-token-webhook-config-file", "authorization-config", "authorization-webhook-config-file",
		"egress-selector-config-file", "oidc-ca-file", "token-auth-file", "tracing-config-file",
	} {
		if value := valueOf(flag); path.IsAbs(value) {
			paths[flag] = value
		}
	}
	return paths
}

// Inspect returns what the probe found out about the data.
func (d Datastore) Inspect() plan.DataFacts {
	note := d.Report["restoring"]
	facts := plan.DataFacts{Store: plan.OtherDatastore, APIFiles: d.APIFiles, Stopped: note != "", SetAside: note == "set-aside"}
	if d.Local {
		facts.Store, facts.UpgradeCopies = plan.LocalEtcd, d.UpgradeCopies
	}
	var status struct {
		Header struct {
			ClusterID string `json:"cluster_id"`
			Revision  int64  `json:"revision,string"`
		} `json:"header"`
		Size    int64  `json:"dbSize,string"`
		Version string `json:"version"`
	}
	if json.Unmarshal([]byte(d.Report["etcd-status"]), &status) == nil {
		facts.EtcdID, facts.EtcdVersion = status.Header.ClusterID, status.Version
		facts.Revision, facts.Size = status.Header.Revision, status.Size
	}
	return facts
}

func (d Datastore) index() archive.Index {
	return archive.Index{
		Created: time.Now(), Name: d.Cluster.Name, ClusterID: d.Facts.ClusterID, Controller: d.Name,
		Distribution: d.Facts.Distro, Version: cmp.Or(d.Facts.ControlPlaneVersion, d.Facts.Version),
	}
}

// backupCommand returns a script that has the variables and arguments of backup.sh.
func (d Datastore) backupCommand(text string, files map[string]string) remote.Command {
	files = maps.Collect(maps.All(files))
	for flag, file := range d.APIFiles {
		files[archive.APIServerDir+flag] = file
	}
	command := remote.Command{Script: text, Vars: Vars{"ca": d.Access.CA, "pair": d.Access.ClientPair}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		command.Args = append(command.Args, name, files[name])
	}
	return command
}

// Backup streams an archive from the host, and leaves nothing there.
func (d Datastore) Backup(ctx context.Context, to io.Writer) error {
	w, err := archive.NewWriter(to, d.index())
	if err != nil {
		return err
	}
	if d.Dump != nil {
		err = d.stream(ctx, *d.Dump, w.AddTar)
	}
	if err == nil {
		err = d.stream(ctx, d.backupCommand(script("backup")+`pack_files "$@"`, d.Files), w.AddTar)
	}
	if err == nil && d.Local {
		err = d.stream(ctx, d.backupCommand(script("backup")+"etcd_snapshot", nil), w.AddSnapshot)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// stream runs a script, and passes its output to read while it runs.
func (h *Host) stream(ctx context.Context, command remote.Command, read func(io.Reader) error) error {
	output, input := io.Pipe()
	command.Stdout = input
	ended := make(chan error, 1)
	go func() {
		_, err := h.Exec(ctx, command)
		input.CloseWithError(err)
		ended <- err
	}()
	err := read(output)
	output.CloseWithError(cmp.Or(err, errors.New("the script printed more than was expected")))
	return cmp.Or(<-ended, err)
}

// SaveSnapshot writes an archive on the host itself, so that the data doesn't cross the network. It returns the archive's path.
func (d Datastore) SaveSnapshot(ctx context.Context, before string) (string, error) {
	index := d.index()
	text, err := index.Text()
	if err != nil {
		return "", err
	}
	name := index.Created.UTC().Format("20060102T150405Z") + "-" + before + ".tar.gz"
	command := d.backupCommand(script("snapshot"), d.Files)
	maps.Copy(command.Vars, Vars{
		"dir": plan.SnapshotDir, "name": name, "index": text, "kept": strconv.Itoa(plan.KeptSnapshots), "size": strconv.FormatInt(d.Facts.Data.Size, 10),
	})
	_, err = d.Change(ctx, command)
	return plan.SnapshotDir + "/" + name, err
}

// DeleteUpgradeCopies deletes the copies of etcd's data that the distribution's upgrades have left.
func (d Datastore) DeleteUpgradeCopies(ctx context.Context) error {
	_, err := d.Change(ctx, remote.Command{Script: script("change") + `rm -rf --one-file-system -- $pattern`, Vars: Vars{"pattern": d.UpgradeCopies}})
	return err
}
