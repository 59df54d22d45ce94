package daemon

import "context"

func (d *daemon) keepHouse(context.Context) {}

func (d *daemon) syncCases(context.Context) {}
