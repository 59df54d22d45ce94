package slack

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// wireMessage is a message as events and history carry it. slack-go's own type fails on a block of an unexpected
// shape, and one such message would hold up its channel for good.
type wireMessage struct {
	Type        string       `json:"type"`
	Subtype     string       `json:"subtype"`
	Channel     string       `json:"channel"`
	TS          string       `json:"ts"`
	ThreadTS    string       `json:"thread_ts"`
	User        string       `json:"user"`
	BotID       string       `json:"bot_id"`
	Text        string       `json:"text"`
	Edited      *struct{}    `json:"edited"`
	Blocks      []node       `json:"blocks"`
	Attachments []attachment `json:"attachments"`
	Files       []File       `json:"files"`
	Metadata    struct {
		Payload struct {
			Mark string `json:"mark"`
		} `json:"event_payload"`
	} `json:"metadata"`
}

type attachment struct {
	Author    string `json:"author_name"`
	Pretext   string `json:"pretext"`
	Title     string `json:"title"`
	TitleLink string `json:"title_link"`
	Text      string `json:"text"`
	Footer    string `json:"footer"`
	Fallback  string `json:"fallback"`
	Blocks    []node `json:"blocks"`
	Fields    []struct {
		Title string `json:"title"`
		Value string `json:"value"`
	} `json:"fields"`
}

// A node is any block, element or text object, or a bare string where one of those may stand.
type node struct {
	literal   string
	Type      string   `json:"type"`
	Title     *node    `json:"title"`
	Text      *node    `json:"text"`
	Body      *node    `json:"body"`
	Accessory *node    `json:"accessory"`
	Fields    []node   `json:"fields"`
	Elements  []node   `json:"elements"`
	Children  []node   `json:"child_blocks"`
	Rows      [][]node `json:"rows"`
	URL       string   `json:"url"`
	AltText   string   `json:"alt_text"`
	Name      string   `json:"name"`
	User      string   `json:"user_id"`
	Group     string   `json:"usergroup_id"`
	Range     string   `json:"range"`
	Channel   string   `json:"channel_id"`
}

func (n *node) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &n.literal)
	}
	type fields node
	return decodeLeniently(data, (*fields)(n))
}

// decodeLeniently leaves a field empty when its value has another type than expected.
func decodeLeniently(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// written tells messages from edits, deletions, joins and the like.
func (w wireMessage) written() bool {
	return w.TS != "" && slices.Contains([]string{"", "file_share", "thread_broadcast", "bot_message", "me_message"}, w.Subtype)
}

func (w wireMessage) from(self Identity) bool {
	return w.User == self.User || w.BotID != "" && w.BotID == self.botID
}

func (w wireMessage) message(channel string, self Identity) Message {
	m := Message{
		Channel: channel, TS: w.TS, User: cmp.Or(w.User, w.BotID), Files: w.Files,
		Own: w.from(self), Direct: strings.HasPrefix(channel, "D"),
	}
	m.FromBot = m.Own || w.BotID != "" || w.Subtype == "bot_message" || w.User == "USLACKBOT"
	if w.ThreadTS != w.TS {
		m.ThreadTS = w.ThreadTS
	}
	blocks := w.Blocks
	if !m.FromBot && w.Text != "" { // what a person types is in both
		blocks = slices.DeleteFunc(slices.Clone(blocks), func(b node) bool { return b.Type == "rich_text" })
	}
	body := merge(w.Text, markupOf(blocks, "\n"))
	withoutMention := func(s string) string {
		return markupPattern.ReplaceAllStringFunc(s, func(tag string) string {
			if target, _ := splitTag(tag); target == "@"+self.User {
				return ""
			}
			return tag
		})
	}
	m.Mentioned = withoutMention(body) != body
	m.Typed = strings.TrimSpace(decodeMarkup(withoutMention(w.Text), false))
	parts := []string{body}
	for _, a := range w.Attachments {
		parts = append(parts, a.markup())
	}
	m.Text = decodeMarkup(joinFilled(parts, "\n\n"), true)
	return m
}

// merge joins a message's text and its blocks' text, unless one only repeats the other.
func merge(text, blocks string) string {
	if blocks == "" {
		return text
	}
	words := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
	}
	if strings.Contains(words(blocks), words(text)) {
		return blocks
	}
	return text + "\n" + blocks
}

func (a attachment) markup() string {
	lines := []string{a.Pretext, a.Author, linkMarkup(a.TitleLink, a.Title), a.Text}
	for _, f := range a.Fields {
		lines = append(lines, joinFilled([]string{f.Title, f.Value}, ": "))
	}
	return cmp.Or(joinFilled(append(lines, markupOf(a.Blocks, "\n"), a.Footer), "\n"), a.Fallback)
}

// markup writes a node in the markup of a message's text field, so that there is one thing to decode.
func (n *node) markup() string {
	if n == nil {
		return ""
	}
	switch n.Type {
	case "text", "plain_text", "raw_text", "markdown":
		return escape.Replace(n.Text.markup())
	case "link":
		return linkMarkup(escape.Replace(n.URL), escape.Replace(n.Text.markup()))
	case "button":
		return linkMarkup(escape.Replace(n.URL), n.Text.markup())
	case "user", "usergroup":
		return "<@" + n.User + n.Group + ">"
	case "broadcast":
		return "<!" + n.Range + ">"
	case "channel":
		return "<#" + n.Channel + ">"
	case "emoji":
		return ":" + n.Name + ":"
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		return markupOf(n.Elements, "")
	case "rich_text_list":
		return "• " + markupOf(n.Elements, "\n• ")
	}
	lines := []string{
		n.literal, n.Title.markup(), n.Text.markup(), n.Body.markup(), escape.Replace(n.AltText),
		markupOf(n.Fields, "\n"), markupOf(n.Elements, "\n"), markupOf(n.Children, "\n"), n.Accessory.markup(),
	}
	for _, row := range n.Rows {
		lines = append(lines, markupOf(row, " | "))
	}
	return joinFilled(lines, "\n")
}

func markupOf(nodes []node, separator string) string {
	parts := make([]string, len(nodes))
	for i := range nodes {
		parts[i] = nodes[i].markup()
	}
	return joinFilled(parts, separator)
}

func linkMarkup(url, label string) string {
	if url == "" {
		return label
	}
	return "<" + joinFilled([]string{url, label}, "|") + ">"
}

func joinFilled(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

var (
	escape        = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescape      = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	markupPattern = regexp.MustCompile(`<(?:[@#!]|[a-zA-Z][a-zA-Z0-9+.-]*://|mailto:|tel:)[^<>]+>`)
)

func splitTag(tag string) (target, label string) {
	target, label, _ = strings.Cut(tag[1:len(tag)-1], "|")
	return target, label
}

// decodeMarkup turns Slack's <…> tags and entities into plain text.
func decodeMarkup(s string, linkLabels bool) string {
	return unescape.Replace(markupPattern.ReplaceAllStringFunc(s, func(tag string) string {
		target, label := splitTag(tag)
		switch {
		case target[0] == '@':
			return target
		case target[0] == '#':
			return "#" + cmp.Or(label, target[1:])
		case target[0] == '!':
			return cmp.Or(label, "@"+strings.TrimPrefix(target[1:], "subteam^"))
		case slices.Contains([]string{label, "http://" + label, "mailto:" + label, "tel:" + label}, target):
			return label // Slack made the link, from something like main.py
		case label == "" || !linkLabels:
			return target
		}
		return label + " (" + target + ")"
	}))
}
