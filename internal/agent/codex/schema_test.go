package codex

import (
	"errors"
	"testing"

	"casework/internal/agent"
)

const loose = `{"$schema":"x","type":"object","required":["z"],"properties":{
	"z":{"type":"integer","description":"First.","minimum":0},
	"kind":{"type":["null","string"],"enum":["a"]},
	"a.list":{"type":"array","items":{"type":"object","required":["input"],"properties":{"input":{"type":"object"}}}}}}`

func TestStrictSchema(t *testing.T) {
	s, err := newShape([]byte(loose))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"type":"object","properties":{"z":{"type":"integer","description":"First."},` +
		`"kind":{"type":["string","null"],"enum":["a",null]},"a.list":{"type":["array","null"],"items":{"type":"object",` +
		`"properties":{"input":{"type":"string","description":"(Write it as JSON, inside this string.)"}},` +
		`"required":["input"],"additionalProperties":false}}},"required":["z","kind","a.list"],"additionalProperties":false}`
	if got := string(encode(s.strict())); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, bad := range []string{"", "[]", `{"type":"object"}`, `{"type":"string"}`} {
		if _, err := newShape([]byte(bad)); err == nil {
			t.Errorf("%q is taken for the schema of an answer", bad)
		}
	}
}

func TestRestore(t *testing.T) {
	s, _ := newShape([]byte(loose))
	for answer, want := range map[string]string{
		`{"z":9007199254740993,"kind":null,"a.list":null}`:       `{"z":9007199254740993}`,
		`{"z":null,"kind":"a","a.list":[{"input":"{\"n\":1}"}]}`: `{"z":null,"kind":"a","a.list":[{"input":{"n":1}}]}`,
		`{"z": "wrong", "extra": "{}"}`:                          `{"z":"wrong","extra":"{}"}`, // for the caller's check to name
		`{"z":1,"a.list":[{"input":"n=1"}]}`:                     "",
		`{"z":1`:                                                 "",
		`[]`:                                                     "",
	} {
		got, err := s.restore(answer)
		if string(got) != want || errors.Is(err, agent.ErrNoAnswer) != (want == "") {
			t.Errorf("%s became %s, %v; want %s", answer, got, err, want)
		}
	}
}
