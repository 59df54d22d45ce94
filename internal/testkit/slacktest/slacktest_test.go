package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

type reply struct {
	Error, TS, URL string
	Messages       []struct{ Text string }
}

// call takes the form as names and values in turn.
func call(t *testing.T, s *Server, method string, pairs ...string) (r reply) {
	t.Helper()
	form := url.Values{"token": {BotToken}}
	for pair := range slices.Chunk(pairs, 2) {
		form.Set(pair[0], pair[1])
	}
	res, err := http.PostForm(s.URL+"/api/"+method, form)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	if err := json.NewDecoder(res.Body).Decode(&r); err != nil {
		t.Fatal(err)
	}
	return r
}

func section(text string, verbatim bool) string {
	return fmt.Sprintf(`{"type":"section","text":{"type":"mrkdwn","text":%q,"verbatim":%v}}`, text, verbatim)
}

func list(item string, n int) string {
	return "[" + strings.Join(slices.Repeat([]string{item}, n), ",") + "]"
}

func TestLimits(t *testing.T) {
	s := New(t)
	channel := s.AddChannel("support")
	ts := call(t, s, "chat.postMessage", "channel", channel, "text", "hello").TS
	chars := func(n int) string { return strings.Repeat("é", n) }
	buttons := func(label string, n int) string {
		button := fmt.Sprintf(`{"type":"button","action_id":"a","text":{"type":"plain_text","text":%q}}`, label)
		return `[{"type":"actions","elements":` + list(button, n) + `}]`
	}
	for _, c := range []struct{ field, most, tooMuch, want string }{
		{"text", chars(4000), chars(4001), "msg_too_long"},
		{"blocks", list(section(chars(3000), true), 1), list(section(chars(3001), true), 1), "invalid_blocks"},
		{"blocks", list(section("x", true), 50), list(section("x", true), 51), "invalid_blocks"},
		{"blocks", list(section(chars(3000), true), 3), list(section(chars(3000), true), 5), "msg_blocks_too_long"},
		{"blocks", buttons(chars(75), 1), buttons(chars(76), 1), "invalid_blocks"},
		{"blocks", buttons("x", 1), buttons("x", 2), "invalid_blocks"},
	} {
		for value, want := range map[string]string{c.most: "", c.tooMuch: c.want} {
			if got := call(t, s, "chat.update", "channel", channel, "ts", ts, c.field, value).Error; got != want {
				t.Errorf("%s of %d bytes: got %q, want %q", c.field, len(value), got, want)
			}
		}
	}
}

func TestPingsAndUnfurlsAreNoticed(t *testing.T) {
	s := New(t)
	channel := s.AddChannel("support")
	ts := call(t, s, "chat.postMessage", "channel", channel, "text", "hello").TS
	for _, c := range []struct{ method, field, value, previews, want string }{
		{"chat.postMessage", "text", "<!channel> &lt;@U1&gt; @here", "false", "[!channel] [] []"},
		{"chat.postMessage", "blocks", list(section("@here", false), 1), "false", "[@here] [] []"},
		{"chat.postMessage", "blocks", list(section("@here <@U1>", true), 1), "false", "[@U1] [] []"},
		{"chat.postMessage", "text", "<https://a.test|safe>", "false", "[] [] [{safe https://a.test}]"},
		{"chat.postMessage", "text", "https://a.test", "", "[] [https://a.test] []"},
		{"chat.update", "text", "https://a.test", "false", "[] [https://a.test] []"},
	} {
		call(t, s, c.method, "channel", channel, "ts", ts, c.field, c.value, "unfurl_links", c.previews, "unfurl_media", c.previews)
		m := s.Posted()[len(s.Posted())-1]
		if got := fmt.Sprint(m.Pings, m.Unfurls, m.Links); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.method, c.value, got, c.want)
		}
	}
	if first := s.Wait(Saying("hello")); first.TS != ts || first.Edits != 0 {
		t.Errorf("the version that was edited away is now %+v", first)
	}
}

func TestLagShowsNewerMessagesFirst(t *testing.T) {
	s := New(t)
	channel := s.AddChannel("support")
	s.SetFaults(Faults{Lag: time.Hour})
	for i := range 20 {
		s.Say(Post{Channel: channel, User: "U1", Text: fmt.Sprint(i)})
	}
	var counts []int
	for range 3 {
		shown := call(t, s, "conversations.history", "channel", channel).Messages
		if counts = append(counts, len(shown)); len(counts) == 2 && shown[0].Text == fmt.Sprint(len(shown)-1) {
			t.Errorf("history has no gaps: %v", shown)
		}
		s.Advance(30 * time.Minute)
	}
	if counts[0] != 0 || counts[2] != 20 {
		t.Errorf("history showed %v messages", counts)
	}
}

func TestAnUnacknowledgedEventIsRetriedThreeTimes(t *testing.T) {
	s := New(t)
	conn, res, err := websocket.DefaultDialer.Dial(call(t, s, "apps.connections.open", "token", AppToken).URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	defer conn.Close()
	s.DM("U1", "hello")
	var got []string
	for range 5 {
		var frame struct {
			Type  string
			Retry int `json:"retry_attempt"`
		}
		if err := conn.ReadJSON(&frame); err != nil {
			t.Fatal(err)
		}
		if got = append(got, fmt.Sprint(frame)); frame.Type != "hello" {
			s.Redeliver()
		}
	}
	if want := "[{hello 0} {events_api 0} {events_api 1} {events_api 2} {events_api 3}]"; fmt.Sprint(got) != want || s.Unacked() != 0 {
		t.Errorf("got %v, with %d left", got, s.Unacked())
	}
}
