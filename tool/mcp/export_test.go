package mcp

// GiveUpSession does what a ping with no answer does, which would take a real child real time.
func (c *Client) GiveUpSession() { c.current.stale.Store(true) }
