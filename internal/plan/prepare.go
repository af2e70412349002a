package plan

import "slices"

// Stage fetches and checks what a later step needs, without disturbing what runs.
type Stage struct{}

func (Stage) spec(h *Host) Spec {
	text := line("", "check the new settings")
	if h.Version != "" {
		text = line(Add, "fetch and check the programs of %s", h.Version)
	}
	return Spec{Kind: "stage", Lines: []Line{text}, Unasked: true, Light: true}
}

func (u Upload) spec(*Host) Spec {
	text := Line{Op: u.Op, Text: "file " + u.Dst, Diff: u.Diff}
	if u.Hidden {
		text.Text += " (content hidden)"
	}
	return Spec{Kind: "upload", Lines: []Line{text}, Unasked: true, Light: true}
}

// Uploads returns all the files that the host gets.
func (h *Host) Uploads() []Upload {
	if Has[Restart](h) || Has[Upgrade](h) {
		return slices.Concat(Tasks[Upload](h), h.RestartUploads())
	}
	return Tasks[Upload](h)
}

// planUploads uploads the files that differ. After a wipe that is all of them, since it may have deleted any.
func (b *builder) planUploads(host *Host) {
	for _, upload := range host.Facts.StaleFiles {
		if !upload.Restarts {
			host.add(StageHosts, upload)
		}
	}
	if !slices.ContainsFunc(Tasks[Clear](host), func(c Clear) bool { return c.Wipe }) {
		return
	}
	for _, file := range host.Files {
		if !slices.ContainsFunc(host.Facts.StaleFiles, func(u Upload) bool { return u.Dst == file.Dst }) {
			host.add(StageHosts, Upload{File: file, Op: Update})
		}
	}
}

// Hook runs the user's commands. Their text is never shown, since it may hold secrets.
type Hook struct {
	Point    string
	Commands []string
	routine  bool
}

func (k Hook) spec(*Host) Spec {
	return Spec{Kind: "hook", Lines: []Line{line("", "run the %s hook", k.Point)}, Unasked: true, Light: true, Routine: k.routine}
}

func (h *Host) hook(phase Phase, point string, commands []string) {
	if len(commands) > 0 {
		h.add(phase, Hook{point, commands, phase == ConnectHooks || phase == HooksBefore || phase == HooksAfter})
	}
}

// planRoutineHooks adds the hooks that run on every apply. The connect hooks wait for it too, since a plan must run none.
func (b *builder) planRoutineHooks(host *Host) {
	if !host.Facts.Known() || host.blocked || host.Reset || host.Maintenance {
		return
	}
	host.hook(ConnectHooks, "connect", slices.Concat(host.Hooks.Connect.Before, host.Hooks.Connect.After))
	host.hook(HooksBefore, "apply.before", host.Hooks.Apply.Before)
	host.hook(HooksAfter, "apply.after", host.Hooks.Apply.After)
}
