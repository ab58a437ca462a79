package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/model"
)

// dollars is a flag such as --max-cost.
type dollars model.USD

func (*dollars) Type() string { return "dollars" }

func (d *dollars) String() string {
	if !model.USD(*d).IsSet() {
		return ""
	}
	return model.USD(*d).String()
}

func (d *dollars) Set(text string) error {
	amount, err := model.ParseUSD(strings.TrimPrefix(text, "$"))
	if err != nil || amount.Sign() < 0 {
		return errors.New("give dollars, such as 0.50")
	}
	*d = dollars(amount)
	return nil
}

// age is a duration that may also be given in days.
type age time.Duration

const day = 24 * time.Hour

func (*age) Type() string { return "age" }

func (a *age) String() string {
	if time.Duration(*a)%day == 0 {
		return fmt.Sprintf("%dd", time.Duration(*a)/day)
	}
	return time.Duration(*a).String()
}

func (a *age) Set(text string) error {
	d, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		d = time.Duration(n) * day
	}
	if err != nil || d < 0 {
		return errors.New("give an age such as 30d, 12h or 0")
	}
	*a = age(d)
	return nil
}

// types are the JSON Schemas of --type, by name.
type types map[string]json.RawMessage

func (t *types) register(cmd *cobra.Command) {
	cmd.Flags().Var(t, "type", "the JSON Schema of a structuredOutputType, as `NAME=FILE` (repeatable)")
}

func (*types) Type() string   { return "type" }
func (*types) String() string { return "" }

func (t *types) Set(text string) error {
	name, path, _ := strings.Cut(text, "=")
	if name == "" || path == "" {
		return errors.New("give a name and a file, such as Verdict=verdict.json")
	}
	if (*t)[name] != nil {
		return fmt.Errorf("the type %q is given twice", name)
	}
	doc, err := readTextFile(path)
	if err != nil {
		return err
	}
	if *t == nil {
		*t = types{}
	}
	(*t)[name], err = agent.ParseSchema([]byte(doc)).JSON()
	return err
}

func (t *types) schemas() map[string]*agent.Schema {
	schemas := map[string]*agent.Schema{}
	for name, doc := range *t {
		schemas[name] = agent.ParseSchema(doc)
	}
	return schemas
}

func readTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return plain.Read(file, maxInputMB)
}

// choice is a flag that takes one of some words. The first is the default.
type choice struct {
	words []string
	index int
}

func choiceFlag(cmd *cobra.Command, name, usage string, words ...string) *choice {
	c := &choice{words: words}
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (c *choice) Type() string   { return strings.Join(c.words, "|") }
func (c *choice) String() string { return c.words[c.index] }

func (c *choice) Set(text string) error {
	for i, word := range c.words {
		if strings.EqualFold(word, text) {
			c.index = i
			return nil
		}
	}
	return fmt.Errorf("give one of: %s", strings.Join(c.words, ", "))
}

func jsonFlag(cmd *cobra.Command, set *bool) {
	cmd.Flags().BoolVar(set, "json", false, "print JSON")
}

// offlineDelayFlag has a default that lets somebody who is watching see a run go.
func offlineDelayFlag(cmd *cobra.Command, delay *time.Duration, watched bool) {
	var visible time.Duration
	if watched {
		visible = 600 * time.Millisecond
	}
	cmd.Flags().DurationVar(delay, "offline-delay", visible, "how long the stand-in takes over each answer")
}

// takes is cobra.RangeArgs with the command's own words. A negative most is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func completeWorkflowFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
