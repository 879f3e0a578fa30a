// Checks Passdown's checkpoints and proofs with golang.org/x/mod/sumdb and nothing of ours.
// It reads one JSON value on standard input, and prints "ok" or the fault for each claim in it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A claim is either a line with its receipt, or two checkpoints with a consistency proof.
type claim struct {
	Key           string
	Line, Receipt string
	Older, Newer  string
	Proof         tlog.TreeProof
}

// tlog.ParseTree knows only the origin of Go's own log, so the three lines are split here.
func open(key, signed string) (origin string, tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return "", tree, err
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if err != nil {
		return "", tree, err
	}
	lines := strings.Split(opened.Text, "\n")
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err == nil {
		tree.Hash, err = tlog.ParseHash(lines[2])
	}
	return lines[0], tree, err
}

func included(c claim) error {
	head, signed, _ := strings.Cut(c.Receipt, "\n\n")
	_, tree, err := open(c.Key, signed)
	if err != nil {
		return err
	}
	var index int64
	if _, err := fmt.Sscanf(head, "c2sp.org/tlog-proof@v1\nindex %d", &index); err != nil {
		return err
	}
	var proof tlog.RecordProof
	for _, encoded := range strings.Split(head, "\n")[2:] {
		hash, err := tlog.ParseHash(encoded)
		if err != nil {
			return err
		}
		proof = append(proof, hash)
	}
	return tlog.CheckRecord(proof, tree.N, tree.Hash, index, tlog.RecordHash([]byte(c.Line)))
}

func consistent(c claim) error {
	olderOrigin, older, err := open(c.Key, c.Older)
	if err != nil {
		return err
	}
	origin, newer, err := open(c.Key, c.Newer)
	if err != nil {
		return err
	}
	if origin != olderOrigin {
		return errors.New("two origins")
	}
	return tlog.CheckTree(c.Proof, newer.N, newer.Hash, older.N, older.Hash)
}

func main() {
	var claims []claim
	if err := json.NewDecoder(os.Stdin).Decode(&claims); err != nil {
		panic(err)
	}
	for _, c := range claims {
		check := consistent
		if c.Receipt != "" {
			check = included
		}
		if err := check(c); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
	}
}
