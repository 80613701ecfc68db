package viz

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// writeMermaid writes one flowchart, with a group for each agent.
func writeMermaid(w io.Writer, pictures []*Picture) error {
	var out bytes.Buffer
	var untrustedArrows []string
	out.WriteString(`%%{init: {"flowchart": {"wrappingWidth": 420}}}%%` + "\n")
	out.WriteString("flowchart LR\n  classDef untrusted fill:#fff6ec,stroke:#b4500a,color:#1c2128\n")
	arrows := 0
	for i, p := range pictures {
		fmt.Fprintf(&out, "  subgraph agent%d[\"%s\"]\n    direction LR\n", i, mermaidText(p.Agent))
		for _, c := range p.Cards {
			fmt.Fprintf(&out, "    card%d_%d%s\n", i, c.ID, mermaidNode(c))
		}
		for _, a := range p.Arrows {
			link := "-.->"
			if a.Carries {
				link = "-->"
			}
			if a.Untrusted {
				untrustedArrows = append(untrustedArrows, strconv.Itoa(arrows))
			}
			fmt.Fprintf(&out, "    card%d_%d %s card%[1]d_%[4]d\n", i, a.From, link, a.To)
			arrows++
		}
		out.WriteString("  end\n")
	}
	if len(untrustedArrows) > 0 {
		fmt.Fprintf(&out, "  linkStyle %s stroke:#b4500a\n", strings.Join(untrustedArrows, ","))
	}
	_, err := out.WriteTo(w)
	return err
}

func mermaidNode(c *Card) string {
	label := "<b>" + mermaidText(c.Title) + "</b> " + mermaidText("("+c.Tag+")")
	for _, line := range c.Lines {
		label += "<br>" + mermaidText(strings.TrimSpace(line.Lead+" "+line.Text))
	}
	node := fmt.Sprintf(map[Column]string{Inputs: `(["%s"])`, Questions: `("%s")`, Rules: `[["%s"]]`, Tools: `["%s"]`}[c.Column], label)
	if c.Untrusted {
		node += ":::untrusted"
	}
	return node
}

// mermaidText writes as an entity every character that could end a label or be read as markup.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,_?'=+()←", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
