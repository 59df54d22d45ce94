package forgetest

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
)

// Webhooks sends a repository's events to one address.
type Webhooks struct {
	t           testing.TB
	url, secret string

	mu   sync.Mutex
	sent []delivery
}

type delivery struct {
	header http.Header
	body   []byte
}

// Webhooks turns webhooks on. For GitLab, a secret that starts with "whsec_" signs them, and any other is sent as the
// token.
func (r *Repo) Webhooks(url, secret string) *Webhooks {
	w := &Webhooks{t: r.t, url: url, secret: secret}
	r.backend.sendHooks(w)
	return w
}

// Redeliver sends every delivery so far again, newest first, and returns the statuses of the answers; 0 is for none.
func (w *Webhooks) Redeliver() []int {
	w.mu.Lock()
	sent := slices.Clone(w.sent)
	w.mu.Unlock()
	var statuses []int
	for _, d := range slices.Backward(sent) {
		statuses = append(statuses, w.post(w.t.Context(), d))
	}
	return statuses
}

// send delivers in the background and only once, so an event is lost if nobody listens.
func (w *Webhooks) send(d delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = append(w.sent, d)
	go w.post(w.t.Context(), d)
}

func (w *Webhooks) post(ctx context.Context, d delivery) int {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(d.body))
	if err != nil {
		return 0
	}
	req.Header, req.Close = d.header.Clone(), true
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}
