//go:build linux

package bed

import (
	"context"
	_ "embed" // for boot.sh
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

//go:embed boot.sh
var bootScript string

const (
	systemPath  = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	bootTimeout = 3 * time.Minute
)

// Kind says what a host has installed.
type Kind string

// Every kind has systemd, sshd, sudo, an unconfigured doas, curl, and apt pointed at the mirror.
const (
	// Bare hosts have nothing more.
	Bare Kind = "bare"
	// Debian13 hosts are bare too. All other kinds run Debian 12.
	Debian13 Kind = "debian13"
	// Prepared hosts are ready for kubeadm init or join: containerd runs and kubelet is installed.
	Prepared Kind = "prepared"
	// K0s hosts have no k0s, but have on PATH the programs that a k0s binary may not embed.
	K0s Kind = "k0s"
)

// Host is a machine on the test network. After `systemctl reboot` it boots again with a new boot ID, and after
// `systemctl poweroff` it is off until Start. Either ends only the host's own PID namespace, never the machine.
// Reimage must not run at the same time as Stop or Start.
type Host struct {
	Name    string
	Address string
	Kind    Kind

	bed    *Bed
	number int
	dir    string
	init   atomic.Pointer[proc.Process] // nil while the host is off
	// power is held while the host is switched on or off.
	power    sync.Mutex
	boots    atomic.Int32
	staysOff atomic.Bool
}

func newHost(b *Bed, kind Kind, number int) *Host {
	name := fmt.Sprintf("h%d", number)
	return &Host{
		Name: name, Address: fmt.Sprintf("10.77.1.%d", number), Kind: kind,
		bed: b, number: number, dir: filepath.Join(b.dir, "hosts", name),
	}
}

// Exec runs a script with sh -e as root, without SSH, and returns its standard output. An error ends
// with the last lines of standard error.
func (h *Host) Exec(ctx context.Context, script string) (string, error) {
	return h.exec(ctx, script, "")
}

// WriteFile puts a file on the host, making its directory if need be.
func (h *Host) WriteFile(ctx context.Context, file File) error {
	_, err := h.exec(ctx, `mkdir -p "$(dirname "$1")"; cat >"$1"`, file.Content, file.Path)
	return err
}

func (h *Host) exec(ctx context.Context, script, stdin string, args ...string) (string, error) {
	init := h.init.Load()
	if init == nil || init.Exited() {
		return "", fmt.Errorf("%s is powered off", h.Name)
	}
	if !isSystemd(init) {
		return "", fmt.Errorf("%s is booting or shutting down", h.Name)
	}
	cmd := hostCommand(ctx, strconv.Itoa(init.PID()), append([]string{"sh", "-ec", script, "sh"}, args...))
	cmd.Stdin = strings.NewReader(stdin)
	out, err := proc.Output(cmd)
	if err != nil {
		err = fmt.Errorf("%s: %w", h.Name, err)
	}
	return out, err
}

// isSystemd reports whether a host's init has become systemd. Until then it sees the machine's files, so nothing may enter its namespaces.
func isSystemd(init *proc.Process) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", init.PID())) // It has no name once it has ended.
	return string(name) == "systemd\n"
}

// hostCommand runs a program in a host. A shell waits for it, because nsenter would stop for good along with its child.
// A shutdown stops every process for a moment, and the host can't end until that child is reaped.
func hostCommand(ctx context.Context, pid string, argv []string) *exec.Cmd {
	enter := []string{"--target", pid, "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--no-fork", "--", "sh", "-c", `"$@"; exit`, "sh"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, argv...)...)
	cmd.Env = []string{systemPath, "HOME=/root"}
	return cmd
}

// Stop cuts the host's power. Its address goes dead and its disk stays.
func (h *Host) Stop() error {
	h.power.Lock()
	defer h.power.Unlock()
	return h.stop()
}

func (h *Host) stop() error {
	init := h.init.Swap(nil)
	if init == nil {
		return nil
	}
	// The link is removed first, so that peers see silence and no closing connections.
	// The link is missing if the boot failed early.
	err := h.bed.network.run(context.Background(), fmt.Sprintf("ip link delete %[1]s || ! ip link show %[1]s", h.Name))
	err = errors.Join(err, os.RemoveAll(filepath.Join(h.dir, pidFile)))
	cgroups := h.bed.cgroups.of(h.Name)
	// The init ends only after all other processes of the host.
	go init.Kill()
	for ; !init.Exited(); time.Sleep(20 * time.Millisecond) {
		thaw(cgroups)
	}
	return errors.Join(err, removeCgroups(cgroups))
}

// Discard stops the host for good, and deletes its disk. The kubelets of other hosts evict their pods if the machine's disk fills up.
func (h *Host) Discard() error {
	if err := h.Stop(); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(h.dir, "disk"))
}

// Reimage boots the host from a fresh disk with a new machine ID. Its name, address and SSH host keys stay.
func (h *Host) Reimage(ctx context.Context) error {
	if err := h.Stop(); err != nil {
		return err
	}
	if err := h.writeDisk(ctx); err != nil {
		return fmt.Errorf("write the disk of %s: %w", h.Name, err)
	}
	return h.Start(ctx)
}

// Start boots a stopped host from its disk and waits until it accepts logins.
func (h *Host) Start(ctx context.Context) error {
	h.power.Lock()
	defer h.power.Unlock()
	return h.start(ctx)
}

func (h *Host) start(ctx context.Context) error {
	if h.init.Load() != nil {
		return fmt.Errorf("%s is running already", h.Name)
	}
	log := filepath.Join(h.dir, "boot.log")
	if err := h.boot(ctx, log); err != nil {
		return errors.Join(fmt.Errorf("boot %s: %w\n%s", h.Name, err, proc.LogTail(log)), h.stop())
	}
	h.boots.Add(1)
	go h.afterShutdown(context.WithoutCancel(ctx), h.init.Load())
	return nil
}

// Boots counts the boots that the host has finished.
func (h *Host) Boots() int { return int(h.boots.Load()) }

// StayOff makes the host's next reboot end with the power off.
func (h *Host) StayOff() { h.staysOff.Store(true) }

// Off reports whether the host is switched off. A host that is rebooting is not.
func (h *Host) Off() bool {
	h.power.Lock()
	defer h.power.Unlock()
	return h.init.Load() == nil
}

// afterShutdown waits until the host shuts itself down. It then cuts the power, and boots the host again if that was a reboot.
func (h *Host) afterShutdown(ctx context.Context, init *proc.Process) {
	// In a PID namespace, reboot(2) ends the init with SIGHUP for a restart, and with SIGINT for a power-off.
	restarts := init.Wait() == syscall.SIGHUP
	h.power.Lock()
	defer h.power.Unlock()
	if h.init.Load() != init {
		return // Stop has ended it.
	}
	err := h.stop()
	if err == nil && restarts && !h.staysOff.Swap(false) {
		err = h.start(ctx)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "reboot %s: %v\n", h.Name, err)
	}
}

func (h *Host) boot(ctx context.Context, log string) error {
	cgroups := h.bed.cgroups.of(h.Name)
	if err := makeCgroups(cgroups); err != nil {
		return err
	}
	cmd := exec.Command("bash", append([]string{"-c", bootScript, "boot"}, cgroups...)...)
	cmd.Dir = h.dir
	cmd.Env = []string{
		systemPath, "NAME=" + h.Name, "ADDRESS=" + h.Address, "GATEWAY=" + Gateway,
		fmt.Sprintf("MAC=02:00:0a:4d:01:%02x", h.number), // fixed, so that peers' ARP caches survive a reboot
		"NETWORK=" + string(h.bed.network), "IMAGE=" + h.image(),
		"HIERARCHIES=" + strings.Join(h.bed.cgroups.Hierarchies, " "),
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
	}
	init, err := proc.StartLogged(cmd, log)
	if err != nil {
		return err
	}
	h.init.Store(init)

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	pid := strconv.Itoa(init.PID())
	err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		if init.Exited() {
			return false, errors.New("its init ended")
		}
		if !isSystemd(init) {
			return false, nil
		}
		_, err := os.Stat("/proc/" + pid + "/root/run/systemd/private") // the socket that systemctl uses
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	// The socket is there a moment before systemd listens on it.
	if _, err := h.Exec(ctx, "until systemctl show-environment; do sleep 0.02; done; systemctl start multi-user.target ssh.service"); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(h.dir, pidFile), []byte(pid), 0o600)
}
