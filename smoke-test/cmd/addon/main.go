// Command addon is an operator, a network agent and a webhook, which the smoke tests run in pods.
// It uses only the standard library, so that it builds in seconds and its image is small.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"
)

func main() {
	var err error
	switch os.Args[len(os.Args)-1] {
	case "operator":
		err = operate()
	case "agent":
		err = installNetwork()
	case "webhook":
		err = serveWebhook()
	default:
		err = errors.New("usage: addon operator|agent|webhook")
	}
	if err != nil {
		log.Fatal(err)
	}
	for {
		time.Sleep(time.Hour)
	}
}

// installNetwork writes this Node's CNI file, which makes the Node Ready.
func installNetwork() error {
	var byNode map[string]json.RawMessage
	if err := json.Unmarshal([]byte(os.Getenv("CONFIGS")), &byNode); err != nil {
		return err
	}
	const path = "/etc/cni/net.d/10-addon"
	return errors.Join(os.WriteFile(path, byNode[os.Getenv("NODE")], 0o644), os.Rename(path, path+".conflist"))
}
