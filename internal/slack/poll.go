package slack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// Watch says what to poll. Give all of it every time: what is left out loses its cursor.
type Watch struct {
	Channels  []string // ids; their top-level messages
	Operators []string // user ids; the top level of their direct messages with the bot
	// Threads are the only place where a poll sees replies, in direct messages too. To find a mention that Listen
	// missed in a thread that has no case yet, watch the channels' recent top-level messages as well.
	Threads []Watched
}

// Watched is a thread to poll.
type Watched struct {
	Root Ref
	// Since leaves out the replies up to that time. Zero means every reply.
	Since time.Time
	// Active is when something last happened that makes a reply likely: a post of ours, or a message from Listen.
	// It makes a quiet or dead thread lively again. It may be zero.
	Active time.Time
}

// Polled is the result of a poll.
type Polled struct {
	// Messages were not returned by an earlier poll, though Listen has probably delivered them. Oldest first.
	Messages []Message
	// Cursors are for the next poll. Store them with the messages or after them, never before.
	Cursors Cursors
}

// Poll finds the messages sent since the given cursors, however long ago that was. A channel with no cursor yet is
// followed from now on. Run one poll at a time.
//
// Each channel costs a call. Threads share 15, though one that has been started is read to its end: lively ones are
// read on every poll, quiet ones down to once an hour, and those deleted or silent for 14 days not at all.
//
// The result is valid even with an error, which lists what could not be read; a later poll makes up for that.
func (c *Client) Poll(ctx context.Context, watch Watch, cursors Cursors) (Polled, error) {
	p := Polled{Cursors: cursors.follow(watch, c.cfg.Now())}
	self, err := c.identity(ctx)
	if err != nil {
		return p, err
	}
	var problems []error
	for _, id := range slices.Sorted(maps.Keys(p.Cursors.Channels)) {
		problems = append(problems, c.pollChannel(ctx, &p, self, id, slices.Contains(watch.Operators, id)))
	}
	budget := threadBudget
	for _, root := range p.Cursors.due(watch.Threads, c.cfg.Now()) {
		calls, err := c.pollThread(ctx, &p, self, root)
		problems = append(problems, err)
		if budget -= calls; budget <= 0 || rateLimited(err) || ctx.Err() != nil {
			break
		}
	}
	slices.SortStableFunc(p.Messages, func(a, b Message) int { return a.At().Compare(b.At()) })
	return p, errors.Join(problems...)
}

func (c *Client) pollChannel(ctx context.Context, p *Polled, self Identity, id string, isUser bool) (err error) {
	channel := id
	if isUser {
		if channel, err = c.direct(ctx, id); err != nil {
			return err
		}
	}
	at, began := p.Cursors.Channels[id], c.cfg.Now()
	found, _, err := c.read(ctx, Ref{Channel: channel}, at.from())
	at, fresh := at.advance(messages(found, channel, self), began)
	p.Cursors.Channels[id], p.Messages = at, append(p.Messages, fresh...)
	return err
}

func (c *Client) pollThread(ctx context.Context, p *Polled, self Identity, root Ref) (calls int, err error) {
	at, began := p.Cursors.Threads[root.String()], c.cfg.Now()
	found, calls, err := c.read(ctx, root, at.from())
	switch {
	case errors.Is(err, ErrTransient), errors.Is(err, ErrAuth), errors.Is(err, context.Canceled):
		return calls, err
	case errors.Is(err, ErrGone):
		at, err = threadCursor{cursor: cursor{Start: at.from()}, Missing: began}, nil
	default: // a thread that the bot may not read takes its turns, and dies, like a silent one
		next, fresh := at.advance(messages(found, root.Channel, self), began)
		at, p.Messages = threadCursor{cursor: next, Read: began}, append(p.Messages, fresh...)
	}
	p.Cursors.Threads[root.String()] = at
	return calls, err
}
