package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// A strictSchema is the schema of an answer in OpenAI's strict mode.
type strictSchema struct {
	Type                 types
	Properties           map[string]*strictSchema
	Required             []string
	AdditionalProperties json.RawMessage
	Items                *strictSchema
}

// types is a list, or on the wire a plain string.
type types []string

func (t *types) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// check refuses what the API documents that it refuses.
func (s *strictSchema) check(where string) error {
	switch {
	case s == nil || len(s.Type) == 0:
		return fmt.Errorf("%s has no type", where)
	case slices.Contains(s.Type, "array"):
		return s.Items.check("an item of " + where)
	case !slices.Contains(s.Type, "object"):
		return nil
	case s.Properties == nil || string(s.AdditionalProperties) != "false":
		return fmt.Errorf("%s must list its properties, and allow no others", where)
	case !slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required))):
		return fmt.Errorf("%s must require every property", where)
	}
	for name, property := range s.Properties {
		if err := property.check(name); err != nil {
			return err
		}
	}
	return nil
}

// fit writes a scripted answer as a model in strict mode must: with null for what it leaves out, and with JSON in a
// string where the script has an object. What is wrong in other ways stays wrong.
func (s *strictSchema) fit(value json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	var elements []json.RawMessage
	switch {
	case s == nil || value == nil:
		return value
	case value[0] == '{' && slices.Contains(s.Type, "string"):
		return json.RawMessage(marshal(string(value)))
	case value[0] == '{' && json.Unmarshal(value, &members) == nil:
		for name, property := range s.Properties {
			members[name] = property.fit(members[name])
		}
		return json.RawMessage(marshal(members))
	case value[0] == '[' && json.Unmarshal(value, &elements) == nil:
		for i := range elements {
			elements[i] = s.Items.fit(elements[i])
		}
		return json.RawMessage(marshal(elements))
	}
	return value
}
