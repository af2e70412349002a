package plan

import "slices"

// Images says how the images in a host's runtime differ from the archives that the file declares.
type Images struct {
	// Missing names the images that the runtime lacks, has with other content, or may collect.
	Missing []string
	// Unknown is set if the runtime doesn't answer. Missing then has all the images.
	Unknown bool
	// Dropped counts the archives that nodectl loaded and that the file no longer has.
	Dropped int
}

func (i Images) lines() []Line {
	var lines []Line
	if i.Unknown {
		lines = append(lines, line("", "containerd doesn't list its images"))
	}
	for _, name := range i.Missing {
		lines = append(lines, line(Add, "image %s", name))
	}
	if i.Dropped > 0 {
		lines = append(lines, line(Delete, "unpin the images of %s that the file no longer has", Count(i.Dropped, "archive")))
	}
	return lines
}

// LoadImages loads and pins images on a member. A new host gets them with its install.
type LoadImages struct{}

func (LoadImages) spec(h *Host) Spec {
	return Spec{Kind: "images", Lines: h.Facts.Images.lines(), Unasked: true, Light: true}
}

// planImages loads images before an upgrade or restart needs them. A runtime that doesn't answer may need that restart first.
func (b *builder) planImages(host *Host) {
	switch images := host.Facts.Images; {
	case !host.isMember() || len(images.lines()) == 0:
	case images.Unknown:
		host.add(WaitUntilReady, LoadImages{})
	default:
		host.add(StageHosts, LoadImages{})
	}
}

// registryLines name the registries that an install sets up.
func (h *Host) registryLines() []Line {
	var lines []Line
	for _, registry := range h.Registries {
		if !h.Facts.Nodeless {
			lines = append(lines, line(Add, "registry %s", registry.Name))
		}
	}
	return lines
}

// unitLines name the units that restart because their files change.
func (h *Host) unitLines() []Line {
	var lines []Line
	for _, unit := range h.Facts.Units {
		lines = append(lines, line(Update, "restart %s", unit).asking("restarts a service on %s"))
	}
	return lines
}

// restartsUnitsOnly reports whether Kubernetes needs none of the host's changes.
func (h *Host) restartsUnitsOnly() bool {
	return len(h.Facts.Settings) == 0 && !slices.ContainsFunc(h.RestartUploads(), func(u Upload) bool { return !u.UnitOnly })
}
