package slacktest

import (
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

const (
	ackWithin  = 3 * time.Second
	maxRetries = 3
)

type socket struct {
	conn    *websocket.Conn
	goodbye bool // a disconnect message is to be sent
	retired bool // gets no more events
}

// An envelope carries one event until it is acknowledged or has been retried too often.
type envelope struct {
	id, kind string
	payload  object
	attempts int
	held     bool
	on       *socket // where it was last sent; nil while it waits
	sent     time.Time
}

// emit sends an event, if the bot is in the channel.
func (s *Server) emit(c *channel, event object) {
	scope, kind := c.kind()
	if !c.joined || !s.granted(scope+":history") || s.chance(s.faults.Lose) {
		return
	}
	event["channel"], event["channel_type"], event["event_ts"] = c.id, kind, event["ts"]
	s.enqueue("events_api", object{"type": "event_callback", "team_id": "TTEST", "event_id": s.newID("Ev"), "event": event})
}

func (s *Server) enqueue(kind string, payload object) {
	e := &envelope{id: s.newID("envelope-"), kind: kind, payload: payload, held: s.chance(s.faults.Reorder)}
	if i := slices.IndexFunc(s.envelopes, func(e *envelope) bool { return e.held }); i >= 0 {
		s.envelopes[i].held, e.held = false, false
		s.envelopes = slices.Insert(s.envelopes, i, e)
	} else {
		s.envelopes = append(s.envelopes, e)
	}
	if s.chance(s.faults.Duplicate) {
		s.envelopes = append(s.envelopes, &envelope{id: s.newID("envelope-"), kind: kind, payload: payload})
	}
}

// requeue makes the chosen envelopes wait to be sent again, or gives up on them.
func (s *Server) requeue(chosen func(*envelope) bool) {
	s.envelopes = slices.DeleteFunc(s.envelopes, func(e *envelope) bool {
		if e.on == nil || !chosen(e) {
			return false
		}
		e.on = nil
		return e.attempts > maxRetries
	})
}

// Redeliver sends what is unacknowledged or held back now. Left alone, an event is sent again after three seconds or
// when its socket closes, up to three times; with no socket open, it waits for one.
func (s *Server) Redeliver() { s.change(func() { s.redeliver(0) }) }

func (s *Server) redeliver(after time.Duration) {
	s.requeue(func(e *envelope) bool { return time.Since(e.sent) >= after })
	for _, e := range s.envelopes {
		e.held = false
	}
}

// Unacked counts the events that wait to be sent or acknowledged.
func (s *Server) Unacked() int { return read(s, func() int { return len(s.envelopes) }) }

// WaitAcked waits until no event is left to deliver.
func (s *Server) WaitAcked() {
	s.t.Helper()
	s.WaitUntil("all events to be acknowledged", func() bool { return s.Unacked() == 0 })
}

// WaitConnected waits until a socket is open.
func (s *Server) WaitConnected() {
	s.t.Helper()
	s.WaitUntil("a socket", func() bool {
		return read(s, func() bool { return slices.ContainsFunc(s.sockets, func(k *socket) bool { return !k.retired }) })
	})
}

// DropSockets cuts every socket without a word, as a network fault does.
func (s *Server) DropSockets() {
	s.change(func() {
		for _, k := range s.sockets {
			k.retired = true
			_ = k.conn.Close()
		}
	})
}

// Disconnect asks every client to reconnect, as Slack does every few hours.
func (s *Server) Disconnect() {
	s.change(func() {
		for _, k := range s.sockets {
			k.goodbye, k.retired = true, true
		}
	})
}

func (s *Server) tick() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
		}
		s.change(func() { s.redeliver(ackWithin) })
		for _, k := range read(s, func() []*socket { return slices.Clone(s.sockets) }) {
			_ = k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second))
		}
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.running.Add(1)
	defer s.running.Done()
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	k, open := &socket{conn: conn}, 0
	s.change(func() {
		s.sockets = append(s.sockets, k)
		open = len(s.sockets)
	})
	closed := make(chan struct{})
	s.running.Go(func() {
		defer close(closed)
		s.readAcks(k)
	})
	err = conn.WriteJSON(object{"type": "hello", "num_connections": open, "connection_info": object{"app_id": "ATEST"}})
	for err == nil {
		s.mu.Lock()
		frame, drop := s.nextFrame(k)
		changed := s.changed
		s.mu.Unlock()
		if frame != nil {
			if err = conn.WriteJSON(frame); drop {
				return
			}
			continue
		}
		select {
		case <-changed:
		case <-closed:
			return
		case <-s.done:
			return
		}
	}
}

// nextFrame returns what to send on a socket, if anything, and whether to cut the socket afterwards.
func (s *Server) nextFrame(k *socket) (frame object, drop bool) {
	if k.goodbye {
		k.goodbye = false
		return object{"type": "disconnect", "reason": "refresh_requested"}, false
	}
	i := slices.IndexFunc(s.envelopes, func(e *envelope) bool { return e.on == nil && !e.held })
	if i < 0 || k.retired {
		return nil, false
	}
	e := s.envelopes[i]
	frame = object{"type": e.kind, "envelope_id": e.id, "payload": e.payload, "retry_attempt": e.attempts}
	e.on, e.sent = k, time.Now()
	e.attempts++
	return frame, s.chance(s.faults.DropSocket)
}

func (s *Server) readAcks(k *socket) {
	var ack struct {
		ID string `json:"envelope_id"`
	}
	for k.conn.ReadJSON(&ack) == nil {
		s.change(func() {
			s.envelopes = slices.DeleteFunc(s.envelopes, func(e *envelope) bool { return e.id == ack.ID })
		})
	}
	s.change(func() {
		k.retired = true
		s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == k })
		s.requeue(func(e *envelope) bool { return e.on == k })
	})
}
