package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/levada-flow/levada/internal/text/secret"
)

func init() { commands = append(commands, secretCommand) }

func addKeyFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "key-file", "", "the `file` with the key of encrypted values (default: $LEVADA_KEY, or the file $LEVADA_KEY_FILE)")
}

func secretCommand() *cobra.Command {
	var keyFile string
	var newKey bool
	command := &cobra.Command{
		Use:   "secret",
		Short: "Encrypt a password for a flow file",
		Long: `Read a password or a whole URL from standard input, and print it encrypted.
Put that line in a flow file, as a secret property or as the value of a parameter.
levada run then needs the same key.`,
		Example: `  (umask 077; levada secret --new-key > levada.key)
  levada secret --key-file levada.key
  levada run flow.yaml --key-file levada.key`,
		Args: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) > 0 {
				return errors.New("the password is read from standard input, since ps and the shell's history would show an argument")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) (err error) {
			line := rand.Text() + rand.Text()
			if !newKey {
				if line, err = encryptInput(secret.KeyIn(keyFile)); err != nil {
					return exitError{exitUsage, err}
				}
			}
			_, err = fmt.Println(line)
			return err
		},
	}
	addKeyFlag(command, &keyFile)
	command.Flags().BoolVar(&newKey, "new-key", false, "print a new random key instead")
	return command
}

func encryptInput(key secret.Key) (string, error) {
	if err := key.Check(); errors.Is(err, secret.ErrNoKey) {
		return "", fmt.Errorf("%w; levada secret --new-key makes one", err)
	} else if err != nil {
		return "", err
	}
	input, err := readSecret()
	switch text := strings.TrimRight(string(input), "\r\n"); {
	case err != nil:
		return "", err
	case text == "":
		return "", errors.New("the password is empty; type it, or pipe it to standard input")
	case len(input) >= secret.MaxBytes:
		return "", fmt.Errorf("a secret must be under %d KiB", secret.MaxBytes>>10)
	default:
		return key.Encrypt(text)
	}
}

func readSecret() ([]byte, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return io.ReadAll(io.LimitReader(os.Stdin, secret.MaxBytes))
	}
	fmt.Fprint(os.Stderr, "Password or URL: ")
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(int(os.Stdin.Fd()))
}
