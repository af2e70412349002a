package plan

// Phase is the part of a run in which a step is taken. All hosts finish one phase before the next begins.
type Phase uint8

// The phases, in the order in which they run.
const (
	ConnectHooks Phase = iota
	WriteFlags
	SaveBackup
	ReplaceExpiredCertificates
	ClearOldInstalls
	RemoveLostHosts
	StageHosts
	HooksBefore
	PrepareHosts
	SetUpEndpoint
	StopControllers
	Initialise
	DeleteOldNodes
	RejoinControllers
	CheckUpgrades
	BeginMaintenance
	RollControllers
	StoreSettings
	BootstrapKubelets
	JoinControllers
	RollWorkers
	JoinNodes
	WaitUntilReady
	PatchRestoredNodes
	FinishMaintenance
	FinishReboots
	RemoveWorkers
	RemoveControllers
	WipeWorkers
	WipeControllers
	CleanUpEndpoint
	HooksAfter
)

// String is the phase's name in progress lines, errors and JSON.
func (p Phase) String() string {
	return [...]string{
		ConnectHooks:               "connect hooks",
		WriteFlags:                 "write flags",
		SaveBackup:                 "back up",
		ReplaceExpiredCertificates: "replace expired certificates",
		ClearOldInstalls:           "clear old installs",
		RemoveLostHosts:            "remove lost hosts",
		StageHosts:                 "stage",
		HooksBefore:                "before hooks",
		PrepareHosts:               "prepare",
		CheckUpgrades:              "check upgrade",
		SetUpEndpoint:              "set up endpoint",
		StopControllers:            "stop controllers",
		Initialise:                 "initialise",
		BeginMaintenance:           "begin maintenance",
		DeleteOldNodes:             "delete old Nodes",
		RejoinControllers:          "rejoin controllers",
		RollControllers:            "roll controllers",
		StoreSettings:              "store settings",
		BootstrapKubelets:          "bootstrap kubelets",
		JoinControllers:            "join controllers",
		RollWorkers:                "roll workers",
		JoinNodes:                  "join Nodes",
		WaitUntilReady:             "wait until Ready",
		FinishMaintenance:          "end maintenance",
		FinishReboots:              "finish reboots",
		PatchRestoredNodes:         "patch restored Nodes",
		RemoveWorkers:              "remove workers",
		RemoveControllers:          "remove controllers",
		WipeWorkers:                "wipe workers",
		WipeControllers:            "wipe controllers",
		CleanUpEndpoint:            "clean up endpoint",
		HooksAfter:                 "after hooks",
	}[p]
}
