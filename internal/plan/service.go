package plan

import "fmt"

// checkService fails a member whose service is stopped and stays so. It isn't started, because someone may have stopped it on purpose.
// A status has its own warning for that.
func (b *builder) checkService(host *Host) {
	if name := host.Facts.StoppedService; name != "" && !host.starts() && !Has[Rejoin](host) && b.snapshot.Health == nil {
		b.fail(HostSubject(host.Host), fmt.Errorf("%s is not running: start it on the host, or give the host `maintenance: true`", name))
	}
}
