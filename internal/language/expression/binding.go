package expression

// eager makes a function that evaluates its arguments first. One that is left out is null.
func eager(least, most int, apply func(subject, first, second value) (value, error)) function {
	return function{least, most, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (_ value, err error) {
			var values [2]value
			for i, arg := range args {
				if values[i], err = arg.evaluate(file); err != nil {
					return null, err
				}
			}
			return apply(subject, values[0], values[1])
		}, nil
	}}
}

func nullary(apply func(subject value) value) function {
	return eager(0, 0, func(subject, _, _ value) (value, error) { return apply(subject), nil })
}

func unary(apply func(subject, arg value) value) function {
	return eager(1, 1, func(subject, arg, _ value) (value, error) { return apply(subject, arg), nil })
}

// prepared parses an argument: once if it is a literal, or else at each use.
func prepared[T any](arg operand, parse func(string) (T, error)) (func(FlowFile) (T, error), error) {
	if arg.compute == nil {
		parsed, err := parse(arg.literal.String())
		return func(FlowFile) (T, error) { return parsed, err }, err
	}
	return func(file FlowFile) (parsed T, err error) {
		source, err := arg.compute(file)
		if err != nil {
			return parsed, err
		}
		return parse(source.String())
	}, nil
}

// withParsed makes a function of text and one argument, which is checked early if it is a literal.
func withParsed[T any](parse func(string) (T, error), apply func(subject string, arg T) (value, error)) function {
	return function{1, 1, func(args []operand) (step, error) {
		argFor, err := prepared(args[0], parse)
		return func(file FlowFile, subject value) (value, error) {
			if subject.isNull() {
				return null, nil
			}
			arg, err := argFor(file)
			if err != nil {
				return null, err
			}
			return apply(subject.String(), arg)
		}, err
	}}
}
