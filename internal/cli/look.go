package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"casework/internal/app"
	"casework/internal/text"
)

const listedOnTerminal = 30

func (s *session) list() *cobra.Command {
	var everything bool
	cmd := &cobra.Command{Use: "list", Short: "List the cases, newest first", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&everything, "all", false, fmt.Sprintf("on a terminal, list more than the newest %d", listedOnTerminal))
	cmd.RunE = s.withApp(func(ctx context.Context, a *app.App, _ []string) error {
		all, err := a.Store.List(ctx)
		if err != nil {
			return err
		}
		if s.json {
			shown := make([]caseJSON, len(all))
			for i, c := range all {
				shown[i] = caseJSON{Summary: c, Dir: a.Home.Case(c.ID).Path()}
			}
			return s.printJSON(shown)
		}
		out := newScreen(s.stdout)
		if len(all) == 0 {
			out.line("No cases yet. `casework investigate \"<what went wrong>\"` opens one.")
			return nil
		}
		listed := all
		if out.width > 0 && !everything {
			listed = all[:min(len(all), listedOnTerminal)]
		}
		buffer := bufio.NewWriter(s.stdout)
		table := tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "CASE\tSTATE\tCONFIDENCE\tCOST\tOPENED\tTITLE")
		for _, c := range listed {
			fmt.Fprintf(table, "%s\t%s\t%d%%\t$%.2f\t%s\t%s\n",
				c.ID, c.State, c.Confidence, c.CostUSD, c.Created.Local().Format("Jan 02 15:04"), c.Title)
		}
		if len(listed) < len(all) {
			fmt.Fprintf(table, "… and %d older; --all lists them\n", len(all)-len(listed))
		}
		return errors.Join(table.Flush(), buffer.Flush())
	})
	return cmd
}

func (s *session) show() *cobra.Command {
	return &cobra.Command{
		Use: "show <case>", Short: "Show a case: its story, its result, and what it waits for",
		Args: cobra.ExactArgs(1), ValidArgsFunction: s.completeCase,
		RunE: s.withApp(func(ctx context.Context, a *app.App, args []string) error {
			c, err := a.Find(ctx, args[0])
			if err != nil {
				return err
			}
			if !s.json {
				notices, err := a.Store.Notices(ctx, c.ID, 0)
				if err != nil {
					return err
				}
				out := newScreen(s.stdout)
				out.line(out.bold(text.Plain(c.Title)))
				for _, notice := range notices {
					out.notice(notice)
				}
			}
			return s.showCase(a, c)
		}),
	}
}

func (s *session) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Show casework's version", Args: cobra.NoArgs,
		RunE: running(func(*cobra.Command, []string) error {
			if s.json {
				return s.printJSON(struct {
					Version string `json:"version"`
				}{version()})
			}
			_, err := fmt.Fprintln(s.stdout, "casework", version())
			return err
		}),
	}
}

// release is set by GoReleaser.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return release
}
