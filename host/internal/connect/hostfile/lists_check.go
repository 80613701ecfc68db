package hostfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// checkLists reports a list that could be read in two ways.
func (d *decoder) checkLists(p *program.Program) {
	bySensor := d.file.Shapes(p)
	for _, name := range slices.Sorted(maps.Keys(bySensor)) {
		for _, shape := range bySensor[name] {
			if shape.Field == "" && shape.Type == value.TypeList && shape.file != nil {
				d.checkList(d.file.Sensors[name], shape, p)
			}
		}
	}
}

func (d *decoder) checkList(sensor *Binding, shape Shape, p *program.Program) {
	if sensor.isText() && !shape.Declared {
		help := fmt.Sprintf("add types = \"List\" to the sensor in %s to compare with each line, or types = \"String\" to search the text",
			d.file.Source.Name)
		d.faults = append(d.faults,
			fault(shape.file, shape.at, help, "`%s` is a text file, so IN could mean one of its lines or any part of it", sensor.Name))
	}
	for _, agent := range Agents(p) {
		for loop := range program.StatementsOf[*ast.Foreach](agent) {
			list, ok := loop.Source.(*ast.Path)
			if ok && list.Name == sensor.Name && readsFields(agent, loop.Var.Text) {
				help := fmt.Sprintf("the element is `%s` itself; for rows, bind the file again under another name", loop.Var.Text)
				d.faults = append(d.faults, fault(agent.Source, list.Span, help,
					"`%s` stands on the right of IN, so it is a list of values, and they have no fields", sensor.Name))
			}
		}
	}
}

func readsFields(agent *program.Agent, variable string) bool {
	return slices.ContainsFunc(agent.Paths.Paths, func(path program.Path) bool {
		return parent(path.Name) == variable && path.Name != variable+".index"
	})
}
