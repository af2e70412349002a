package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"
)

// serveWebhook labels each object that it admits with the name of its own Node.
func serveWebhook() error {
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/labels", "value": {"admitted-on": %q}}]`, os.Getenv("NODE"))
	encoded, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	admit := func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %s}}`, review.Request.UID, encoded)
	}
	server := http.Server{Addr: ":8443", Handler: http.HandlerFunc(admit), ReadHeaderTimeout: time.Minute}
	return server.ListenAndServeTLS("/tls/tls.crt", "/tls/tls.key")
}
