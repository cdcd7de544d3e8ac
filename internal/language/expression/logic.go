package expression

func isEmpty(subject value) bool { return trim(subject.String()) == "" }

func not(subject value) value {
	if subject.isNull() {
		return null
	}
	return boolean(!subject.isTrue())
}

// logical makes "and" or "or". A subject equal to decisive settles the result.
func logical(decisive bool) function {
	return function{1, 1, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			if subject.isTrue() == decisive {
				return boolean(decisive), nil
			}
			other, err := args[0].evaluate(file)
			return boolean(other.isTrue()), err
		}, nil
	}}
}

func ifElse(args []operand) (step, error) {
	return func(file FlowFile, subject value) (value, error) {
		if subject.isTrue() {
			return args[0].evaluate(file)
		}
		return args[1].evaluate(file)
	}, nil
}

func fallback(missing func(value) bool) function {
	return function{1, 1, func(args []operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			if missing(subject) {
				return args[0].evaluate(file)
			}
			return subject, nil
		}, nil
	}}
}
