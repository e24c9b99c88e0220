package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/store"
)

func nameCommands(c *console) []*cli.Command {
	return []*cli.Command{
		c.command(definition{
			name: "sans", summary: "classify values, or an inventory's addresses, as IP or DNS", arguments: "[VALUE...]",
			description: `Shows each name's type, where it came from, and what DNS says.

Examples:
   sanmint sans -i hosts.ini
   sanmint sans 10.0.0.1 ec2-203-0-113-7.eu-west-1.compute.amazonaws.com --resolve off`,
			options: option.ForSANs, run: c.sans,
		}),
		c.command(definition{
			name: "conf", summary: "print an openssl.conf for all members, or for one host",
			description: `The file has the sections that kubespray's script uses.

Examples:
   sanmint conf -i hosts.ini -o openssl.conf
   sanmint conf -i hosts.ini --host etcd1`,
			options: append(slices.Clone(option.ForConf), option.Output), run: c.conf,
		}),
	}
}

func (c *console) sans(ctx context.Context, request engine.Request) error {
	list, err := engine.Names(ctx, request)
	if err != nil {
		return err
	}
	c.warn(list.Warnings...)
	if c.json {
		return c.printJSON(list)
	}
	rows := [][]string{{"HOST", "VARIABLE", "TYPE", "VALUE", "ORIGIN", "EC2", "DNS"}}
	for _, name := range list.Names {
		variable := name.Variable
		if name.Host == "" {
			variable = ""
		}
		rows = append(rows, []string{
			name.Host, variable, strings.ToUpper(name.Type), name.Value, name.Source, describeEC2(name.EC2),
			cmp.Or(strings.Join(name.Addresses, " "), name.DNS),
		})
	}
	c.table(withoutEmptyColumns(rows))
	return nil
}

func describeEC2(ec2 *engine.EC2) string {
	if ec2 == nil {
		return ""
	}
	reach := "private"
	if ec2.Public {
		reach = "public"
	}
	return strings.TrimSpace(reach + " " + ec2.Region + " " + ec2.Address)
}

// withoutEmptyColumns drops the columns that have only a heading, and marks the other empty cells.
func withoutEmptyColumns(rows [][]string) [][]string {
	for column := range slices.Backward(rows[0]) {
		used := slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" })
		for i, row := range rows {
			if row[column] = cmp.Or(row[column], "-"); !used {
				rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return rows
}

func (c *console) conf(ctx context.Context, request engine.Request) error {
	config, err := engine.Conf(ctx, request)
	if err != nil {
		return err
	}
	c.warn(config.Warnings...)
	if file := request.Options.Text(option.Output); file != "" && file != "-" {
		_, err = config.Save(file, store.Access{}, false)
	} else if !c.json {
		_, err = c.stdout.WriteString(config.Text)
	}
	if err == nil && c.json {
		return c.printJSON(config)
	}
	return err
}
