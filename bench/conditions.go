package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// conditions says what a reader needs to repeat the measurement.
func conditions(rounds int) string {
	return fmt.Sprintf("- %s %s/%s\n- %s, GOMAXPROCS %d\n- %s\n- Medians of %d interleaved rounds (%d for memory)\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, processor(), runtime.GOMAXPROCS(0),
		strings.Join(versions(), ", "), rounds, min(rounds, maxMemoryRounds))
}

func processor() string {
	if runtime.GOOS == "darwin" {
		if name, err := exec.Command("sysctl", "-n", "machdep.cpu.brand_string").Output(); err == nil {
			return strings.TrimSpace(string(name))
		}
	}
	info, _ := os.ReadFile("/proc/cpuinfo") // without it there is no match
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return "unknown CPU"
}

func versions() []string {
	measured := []string{"github.com/cloudwego/eino", "charm.land/fantasy", "github.com/sashabaranov/go-openai", "modernc.org/sqlite"}
	found := []string{"agentmesh from this tree"}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if slices.Contains(measured, module.Path) {
				found = append(found, module.Path+" "+module.Version)
			}
		}
	}
	return found
}
