package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// children lets a reader tell that spans were shed or lost. The binding is not counted: it ends later.
type children struct {
	Count int `attr:"scheduler.child_spans"`
}

// rankingChunk is a run of rows, each `node total score score ...`.
type rankingChunk struct {
	FirstRank int      `attr:"scheduler.ranking.first_rank"`
	Plugins   []string `attr:"scheduler.ranking.plugins"`
	Rows      []Row    `attr:"scheduler.ranking.rows"`
}

// rejectedChunk is a run of a group's nodes.
type rejectedChunk struct {
	// Group and First place the chunk: its group's number from 1, and the index of its first node.
	Group         int `attr:"scheduler.rejected.group"`
	First         int `attr:"scheduler.rejected.first"`
	RejectedGroup `attr:""`
}

// chunkRows is how many rows fit in a span, with names of 253 bytes and the given number of scores.
func chunkRows(scores int) int { return max(1, maxChunkBytes/(260+4*scores)) }

func chunkCount(rows, scores int) int { return (rows + chunkRows(scores) - 1) / chunkRows(scores) }

// Spans counts the cycle's own span and its children, without its binding.
func (c *Cycle) Spans() int {
	n := 1 + len(c.Phases)
	if c.Ranking != nil {
		n += chunkCount(len(c.Ranking.Rows), len(c.Ranking.Plugins))
	}
	for _, group := range c.AllRejected {
		n += chunkCount(len(group.Nodes), 0)
	}
	return n
}

func parseRow(line string, row *Row) error {
	cells := strings.Split(line, " ")
	if len(cells) < 2 {
		return fmt.Errorf("%q is not a node with its total", Clip(line, 100))
	}
	numbers := make([]int64, len(cells)-1)
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.ParseInt(cells[i+1], 10, 64); err != nil {
			return err
		}
	}
	*row = Row{Node: cells[0], Total: numbers[0], Scores: numbers[1:]}
	return nil
}
