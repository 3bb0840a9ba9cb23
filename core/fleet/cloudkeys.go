package fleet

import (
	"strings"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
)

// cloudKeys are the keys of a cloud that the file declares.
var cloudKeys = []key[inventory.Cloud]{
	{
		name:   "name",
		doc:    "The cloud's name.",
		schema: nameSchema,
		read:   readCloudName,
	},
	{
		name:   "type",
		doc:    "One of those that croft cloud types lists.",
		schema: stringSchema,
		read:   readCloudType,
	},
	{
		name:   "credential",
		doc:    "The credential that it uses.",
		schema: nameSchema,
		read:   readCloudCredential,
	},
	{
		name:   "settings",
		doc:    "Those of its type.",
		schema: mapOf(scalarOrListSchema),
		read:   readCloudSettings,
	},
}

func readCloudName(cloud *inventory.Cloud, value *node) error {
	name, err := value.asName("cloud")
	if err != nil {
		return err
	}
	cloud.Name = name
	return nil
}

// readCloudType takes any word. Only the controller knows which types there are.
func readCloudType(cloud *inventory.Cloud, value *node) error {
	typeName, err := value.asText("type")
	if err != nil {
		return err
	}
	cloud.Type = model.CloudType(strings.ToLower(typeName))
	return nil
}

func readCloudCredential(cloud *inventory.Cloud, value *node) error {
	name, err := value.asName("credential")
	if err != nil {
		return err
	}
	cloud.Credential = name
	return nil
}

func readCloudSettings(cloud *inventory.Cloud, value *node) error {
	settings, err := value.asSettings()
	if err != nil {
		return err
	}
	cloud.Settings = settings
	return nil
}
